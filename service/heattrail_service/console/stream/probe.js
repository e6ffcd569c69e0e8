import { getJson, query } from "../api.js";
import { h } from "../dom.js";
import { celsius } from "../format.js";
import { every, paced } from "../pace.js";
import { state } from "../state.js";

const MOVING_MS = 100;
const RESTING_MS = 500;

/** Shows the temperature under the cursor, in the frame that is on screen. */
export function attachProbe(id, picture, signal) {
  const label = h("output.probe", { hidden: true, ariaLabel: "Temperature under the pointer" });
  picture.frame.append(label);

  const read = paced(async () => {
    if (!picture.cursor || document.hidden || !state.streams.get(id)?.radiometric) return;
    const { frame, width, height } = picture.still.shown;
    const x = Math.min(Math.floor(picture.cursor[0]), width - 1);
    const y = Math.min(Math.floor(picture.cursor[1]), height - 1);
    const reading = await getJson(`streams/${id}/temperature?${query({ x, y, frame })}`).catch(
      () => null,
    );
    label.hidden = !picture.cursor || (reading?.temp_c ?? null) === null;
    if (!label.hidden) label.textContent = celsius(reading.temp_c, reading.saturated);
  }, MOVING_MS);

  picture.onCursor = () => {
    if (!picture.cursor) {
      label.hidden = true;
      return;
    }
    picture.place(label, picture.cursor);
    label.classList.toggle("to-left", picture.cursor[0] > picture.size.width / 2);
    label.classList.toggle("above", picture.cursor[1] > picture.size.height / 2);
    read();
  };
  every(RESTING_MS, read, signal);
}
