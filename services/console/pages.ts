/** The list of pages. To add one, write its file in pages/ and give it an entry here. */
import type { ComponentType } from 'react';
import type { Role } from '../../lib/base/roles.ts';
import { AuctionPage } from './pages/auction.tsx';
import { AuditPage } from './pages/audit.tsx';
import { CallsPage } from './pages/calls.tsx';
import { CouponsPage } from './pages/coupons.tsx';
import { DataPage } from './pages/data.tsx';
import { IntentsPage } from './pages/intents.tsx';
import { ModelsPage } from './pages/models.tsx';
import { PeoplePage } from './pages/people.tsx';
import { SubjectPage } from './pages/subject.tsx';
import { UploadPage } from './pages/upload.tsx';

interface PageEntry {
  /** The first part of its address, after "#/". */
  path: string;
  component: ComponentType;
  /** Its item in the menu. The icon is an SVG path on a grid of 16 by 16. */
  menu?: { label: string; icon: string };
  /** For a page that is not in the menu, the path of the item to highlight. */
  parent?: string;
  /** The least role that may open it. */
  role?: Role;
}

export const PAGES: PageEntry[] = [
  { path: '', component: CallsPage, menu: { label: 'At risk', icon: 'M1.5 4 6 9l3-3 5.5 6M14.5 8v4h-4' } },
  {
    path: 'intents',
    component: IntentsPage,
    menu: { label: 'Intents', icon: 'M8 1.5a6.5 6.5 0 1 0 .01 0M8 5.5a2.5 2.5 0 1 0 .01 0' },
  },
  {
    path: 'coupons',
    component: CouponsPage,
    menu: { label: 'Coupons', icon: 'M1.5 3.5h13v3a1.5 1.5 0 0 0 0 3v3h-13v-3a1.5 1.5 0 0 0 0-3zM10 6 6 10' },
  },
  {
    path: 'auction',
    component: AuctionPage,
    menu: { label: 'Auction', icon: 'M1.5 13.5v-6h4.3v6m0 0v-11h4.4v11m0-4h4.3v4h-13' },
  },
  {
    path: 'models',
    component: ModelsPage,
    menu: { label: 'Models', icon: 'm8 1.5 6 3.2v6.6l-6 3.2-6-3.2V4.7zM2 4.7 8 8l6-3.3M8 8v6.5' },
  },
  { path: 'data', component: DataPage, menu: { label: 'Data', icon: 'M2 2.5h12v11H2zM2 6.2h12M2 9.8h12M6 6.2v7.3' } },
  {
    path: 'people',
    component: PeoplePage,
    role: 'admin',
    menu: { label: 'People', icon: 'M8 2a3 3 0 1 0 .01 0M2.5 14.5a5.5 4.5 0 0 1 11 0' },
  },
  {
    path: 'audit',
    component: AuditPage,
    role: 'admin',
    menu: { label: 'Audit log', icon: 'M8 1.5a6.5 6.5 0 1 0 .01 0M8 4.5V8l2.5 1.5' },
  },
  { path: 'units', component: SubjectPage, parent: '' },
  { path: 'advertisers', component: SubjectPage, parent: '' },
  { path: 'upload', component: UploadPage, parent: 'data', role: 'admin' },
];
