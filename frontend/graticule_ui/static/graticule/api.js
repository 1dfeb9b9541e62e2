// Calls the REST API as the signed-in user.

export class ApiError extends Error {
  /** `status` is 0 when the site could not be reached. `job` is set if the site took the work, and it failed. */
  constructor(message, status, job) {
    super(message);
    Object.assign(this, { status, job });
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

export async function call(method, path, body) {
  const headers = { "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content };
  if (body?.constructor === Object) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(/^(http|\/)/.test(path) ? path : `/api/v1/${path}`, { method, headers, body }).catch(() => {
    throw new ApiError("The site cannot be reached. Check the connection.", 0);
  });
  if (response.status === 401) throw new ApiError("You have been signed out. Sign in again in another tab.", 401);
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new ApiError(answer?.detail ?? `The site answered ${response.status}. Try again.`, response.status, answer?.job);
  return answer;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const isJob = (answer) => !!answer && "waiting_for" in answer;

/** The result of an answer that may be a job. `watch` is told of the job while it is open. */
export async function finished(answer, watch = () => {}) {
  for (let wait = 50; answer.state === "queued" || answer.state === "running"; wait = Math.min(1.2 * wait, 500)) {
    watch(answer);
    await pause(wait);
    answer = await call("GET", `jobs/${answer.id}`);
  }
  if (isJob(answer) && !answer.result) throw new Error(answer.error ?? "The job was cancelled.");
  return isJob(answer) ? answer.result : answer;
}

/** Wraps an event handler so that its failure is shown. */
export function shown(handler) {
  return async (...values) => {
    const failure = document.getElementById("failure");
    failure.hidden = true;
    try {
      await handler(...values);
    } catch (error) {
      failure.textContent = error.message;
      failure.hidden = false;
    }
  };
}

export function onSubmit(form, handler) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    shown(handler)(event);
  });
}
