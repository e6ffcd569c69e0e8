export const celsius = (value, isSaturated) => `${isSaturated ? "≥ " : ""}${value.toFixed(1)} °C`;

export const trackName = ({ id, label }) => (label ? `${label} #${id}` : `Track #${id}`);

/** Local time, with the date unless it is today's. */
export function clockTime(moment) {
  const date = new Date(moment);
  const time = date.toLocaleTimeString();
  if (date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString()} ${time}`;
}

export const fileSize = (bytes) =>
  bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
