import { plain } from "./wording.js";

// Addresses are relative to the page, so that it works under a proxy's sub-path.
const ROOT = new URL("api/v1/", document.baseURI);
const READ_TIMEOUT_MS = 8000; // a pulled cable gives no error, only silence

class ApiError extends Error {
  constructor(status, detail) {
    super(plain(detail));
    this.status = status;
  }
}

export const apiUrl = (path) => new URL(path, ROOT);

/** Writes have no time limit: loading a network can take a minute. */
export async function request(method, path, body, headers) {
  const response = await fetch(apiUrl(path), {
    method,
    headers: { ...(body && { "Content-Type": "application/json" }), ...headers },
    body: body && JSON.stringify(body),
    signal: method === "GET" ? AbortSignal.timeout(READ_TIMEOUT_MS) : null,
  }).catch(() => {
    throw new ApiError(0, "The service does not answer.");
  });
  if (response.ok) return response;
  throw refusal(response.status, await response.json().catch(() => null));
}

/** Sends a file as the body of a PUT. Unlike `fetch`, this tells `onProgress` the share sent. */
export function upload(path, file, { onProgress = () => {}, signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
    sending.onloadend = () => {
      const { status, response } = sending;
      if (status === 0) reject(new ApiError(0, "The upload broke off, and nothing was kept."));
      else if (status < 300) resolve(response);
      else reject(refusal(status, response));
    };
    signal?.addEventListener("abort", () => sending.abort());
    sending.open("PUT", apiUrl(path));
    sending.send(file);
  });
}

/** A reply without a `detail` is a proxy's. */
function refusal(status, reply) {
  const guess = status === 413 ? "The proxy takes nothing so large." : "The service does not answer.";
  return new ApiError(status, reply?.detail ?? `${guess} (Error ${status})`);
}

/** Headers by which a write is refused if someone else has changed, or made, the thing meanwhile. */
export const unlessChanged = ({ revision }) =>
  revision === undefined ? { "If-None-Match": "*" } : { "If-Match": `"${revision}"` };

export const getJson = async (path) => (await request("GET", path)).json();

/** A query string without the empty parameters. */
export const query = (parameters) =>
  `${new URLSearchParams(Object.entries(parameters).filter(([, value]) => (value ?? "") !== ""))}`;
