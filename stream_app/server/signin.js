const problem = document.querySelector("[role=alert]");

async function signIn(link) {
  const token = encodeURIComponent(link.split("#").pop().trim());
  const request = { method: "POST", headers: { Authorization: `Bearer ${token}` } };
  const response = await fetch("api/session", request).catch(() => null);
  if (response?.ok) return location.replace(".");
  problem.textContent =
    {
      401: "That link is incomplete, has expired or has been revoked. Ask for a new one.",
      403: "That token only sends fixes. Use the sign-in link that came with it.",
    }[response?.status] ?? "The server is not answering. Try again in a moment.";
}

function followLink() {
  const link = location.hash;
  history.replaceState(null, "", location.pathname);
  if (link) signIn(link);
}

document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(document.querySelector("input").value);
});
addEventListener("hashchange", followLink);
followLink();
