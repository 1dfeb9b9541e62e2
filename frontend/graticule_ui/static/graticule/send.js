// Sends files to the REST API. Each sender returns the address of the page to open next.

export async function sendDataset(form, files, onProgress) {
  const body = new FormData(form);
  body.append("name", datasetName(files));
  for (const { file, path } of files) {
    body.append("file", file);
    body.append("path", path);
  }
  return `/jobs/${(await post(form, body, onProgress)).job.id}`;
}

export async function sendPrediction(form, files, onProgress) {
  const body = new FormData(form);
  for (const { file } of files) body.append("image", file);
  const answer = await post(form, body, onProgress);
  return answer.url ?? `/jobs/${answer.id}`;
}

function datasetName(files) {
  const roots = new Set(files.map(({ path }) => path.split("/")[0]));
  const name = roots.size === 1 ? [...roots][0].replace(/\.zip$/i, "") : "";
  return name.slice(0, 200) || `Upload of ${new Date().toISOString().slice(0, 10)}`;
}

// XMLHttpRequest, because fetch cannot report an upload's progress.
function post(form, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", form.action);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", body.get("csrfmiddlewaretoken"));
    body.delete("csrfmiddlewaretoken");
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error("The connection was lost. Send the files again."));
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else if (request.status === 401) reject(new Error("You have been signed out. Reload the page and sign in."));
      else reject(new Error(request.response?.detail ?? `The site answered ${request.status}. Try again.`));
    };
    request.send(body);
  });
}
