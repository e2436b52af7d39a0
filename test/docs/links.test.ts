/** Checks that the manual's links lead to files and headings that exist, and that every page can be found. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../lib/base/package.ts';

const docs = readdirSync(packageFile('docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => join('docs', name));

const readProse = (page: string) => readFileSync(packageFile(page), 'utf8').replace(/^ *```[\s\S]*?^ *```$/gm, '');

/** Returns the anchors that GitHub gives to a page's headings. */
const listAnchors = (page: string) =>
  Array.from(readProse(page).matchAll(/^#+ (.+)$/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function listLinks(page: string) {
  return Array.from(
    readProse(page).matchAll(/\[([^\]]*)\]\((?!https?:)([^)#]*)#?([^)]*)\)/g),
    ([, text, file, anchor]) => ({
      text,
      path: file ? posix.join(posix.dirname(page), file) : page,
      anchor,
    }),
  );
}

function isBroken({ text, path, anchor }: ReturnType<typeof listLinks>[number]) {
  if (!existsSync(packageFile(path))) return true;
  if (anchor) return !listAnchors(path).includes(anchor);
  // A link to source whose text is a name in backticks promises that the file has that name.
  const name = /^`(\w+)`$/.exec(text)?.[1];
  return Boolean(name && /\.tsx?$/.test(path) && !readFileSync(packageFile(path), 'utf8').includes(name));
}

test.each(['README.md', 'CHANGELOG.md', ...docs])('the links in %s resolve', (page) => {
  expect(listLinks(page).filter(isBroken)).toEqual([]);
});

test('the README links to every page', () => {
  expect(listLinks('README.md').map(({ path }) => path)).toEqual(expect.arrayContaining(docs));
});
