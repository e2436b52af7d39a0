/** Answers the requests that never reach a route, in the same `{code, message}` form as every other failure. */
import { maxHeaderSize, STATUS_CODES } from 'node:http';
import type { FastifyReply, FastifyServerOptions } from 'fastify';

const FAILURES: Record<string, { status: number; code: string; message: string }> = {
  HPE_HEADER_OVERFLOW: {
    status: 431,
    code: 'too-large',
    message: `The URL and headers are over ${maxHeaderSize / 1024} KB.`,
  },
  ERR_HTTP_REQUEST_TIMEOUT: {
    status: 408,
    code: 'busy',
    message: 'The request took too long to arrive. Send it again.',
  },
};
const NOT_HTTP = { status: 400, code: 'invalid', message: 'The request is not valid HTTP.' };

export const malformedRequestHandlers = {
  frameworkErrors: ({ message }, _request, reply) =>
    (reply as FastifyReply).code(400).send({ code: 'invalid', message }),
  clientErrorHandler(error, socket) {
    const { status, ...failure } = FAILURES[error.code] ?? NOT_HTTP;
    const body = JSON.stringify(failure);
    const head = [
      `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
      'Content-Type: application/json',
      `Content-Length: ${body.length}`,
      'Connection: close',
    ];
    if (socket.writable) socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
    socket.destroy();
  },
} satisfies FastifyServerOptions;
