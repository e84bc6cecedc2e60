// Talks to the service, and keeps the token. Addresses are relative, so the page works under any path.

const TIMEOUT_MILLISECONDS = 15000;
const TOKEN_KEY = `lexiprobe token for ${location.pathname.replace(/index\.html$/, "")}`;
const PROXY_FOUND_NOTHING = [502, 503];

/** A request that did not succeed. `kind` is "unreachable" or "refused". */
export class Failure extends Error {
  constructor(kind, status = null, { detail = null, problems = [] } = {}) {
    super(kind);
    Object.assign(this, { kind, status, detail, problems });
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY),
  keep: (value, forAllTabs) => (forAllTabs ? localStorage : sessionStorage).setItem(TOKEN_KEY, value),
  forget: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(TOKEN_KEY)),
};

async function request(path, options, read) {
  const headers = token.get() ? { Authorization: `Bearer ${encodeURIComponent(token.get())}` } : {};
  let response;
  try {
    response = await fetch(`v1/${path}`, { headers, ...options });
    if (response.ok) return await read(response);
  } catch {
    throw new Failure("unreachable");
  }
  // The service explains itself in JSON. Anything else comes from a proxy in front of it.
  const explanation = await response.json().catch(() => null);
  if (!explanation && PROXY_FOUND_NOTHING.includes(response.status)) throw new Failure("unreachable");
  throw new Failure("refused", response.status, explanation ?? {});
}

const asJson = (response) => response.json();

export const get = (path) => request(path, { signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) }, asJson);
export const getFile = (path, name) => request(path, {}, async (response) => new File([await response.blob()], name));
export const remove = (path) => request(path, { method: "DELETE" }, () => null);

/** Each field is text, a number, a file or a list of files. One that is null is left out. */
export function post(path, fields = {}) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value !== null) body.append(name, value);
  }
  return request(path, { method: "POST", body }, asJson);
}

/** The address of one of a job's results. Its ticket lets a plain link open it. */
export function resultAddress(job, path) {
  return `v1/jobs/${job.id}/${path.split("/").map(encodeURIComponent).join("/")}?ticket=${job.ticket}`;
}
