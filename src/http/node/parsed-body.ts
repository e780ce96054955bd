import { readFile } from 'node:fs/promises';
import { digest } from '../../core/digest.js';
import { type Body, isJson, isMultipart } from '../body.js';

/** Where parsers leave what they have read. */
export interface Parsed {
  rawBody?: unknown;
  body?: unknown;
  file?: unknown;
  files?: unknown;
}

/** As multer describes it, in memory or on disk. */
interface Upload {
  fieldname?: string;
  originalname?: string;
  mimetype?: string;
  buffer?: Buffer;
  path?: string;
}

/** Nothing if a part of it is not to be found. */
export async function parsedBody(request: Parsed, type: string | undefined): Promise<Body | undefined> {
  const { rawBody, body } = request;
  const raw = typeof rawBody === 'string' ? Buffer.from(rawBody) : (rawBody ?? body);
  if (Buffer.isBuffer(raw)) return { bytes: raw, type };
  const uploads = [request.file ?? [], Object.values(request.files ?? {})].flat(2) as Upload[];
  // Express 4's parsers leave an empty object for a body that is not theirs.
  const isPlaceholder = typeof body === 'object' && body !== null && !isJson(type) && Object.keys(body).length === 0;
  if (body === undefined || (isPlaceholder && uploads.length === 0)) return undefined;
  if (!isMultipart(type)) return { parsed: body };

  const files: unknown[] = [];
  for (const upload of uploads) {
    const { fieldname, originalname, mimetype, buffer, path } = upload;
    const content = buffer ?? (path === undefined ? undefined : await readFile(path));
    if (!content) return undefined;
    files.push([fieldname, originalname, mimetype, digest(content)]);
  }
  return { parsed: [body, files] };
}
