// Where notifications go, and a test of them.
import { form } from "./actions.js";
import { getJson, request } from "./api.js";
import { h, openDialog } from "./dom.js";

export async function openNotifications() {
  const dialog = openDialog("Notifications");
  try {
    const destinations = await getJson("notifications");
    dialog.append(...(destinations.length > 0 ? testForm(destinations) : howToSetUp()));
  } catch ({ message }) {
    dialog.append(h("p.problem", {}, message));
  }
}

function testForm(destinations) {
  const status = h("div", { role: "status" });
  const show = (rows, word) => status.replaceChildren(...rows.map((row) => line(row, word)));
  const send = async () => show(await (await request("POST", "notifications/test")).json(), "sent");
  show(destinations, "no trouble so far");
  return [
    h("p", {}, "Alarms go to each of these, and so does word of a rule that has stopped watching."),
    form(send, status, h("button.primary.writes", {}, "Send a test")),
  ];
}

const line = ({ name, problem }, word) =>
  problem ? h("p.problem", {}, problem) : h("p", {}, `${name}: ${word}.`);

const howToSetUp = () => [
  h("p", {}, "Alarms go to no phone yet. Add this to the service's configuration, and restart it:"),
  h("p", {}, h("code", {}, 'notify = ["ntfys://ntfy.sh/A-LONG-SECRET-TOPIC"]')),
  h("p.quiet", {}, "Any Apprise address works: ntfy, Telegram, Pushover, e-mail and many more."),
];
