export const celsius = (value, isSaturated) => `${isSaturated ? "≥ " : ""}${value.toFixed(1)} °C`;

export const trackName = ({ id, label }) => (label ? `${label} #${id}` : `Track #${id}`);

/** A time within a recording, such as 1:02.50 or 1:00:00.00. */
export function playTime(seconds) {
  const date = new Date(Math.round(seconds * 100) * 10).toISOString();
  const hours = Math.floor(Math.round(seconds * 100) / 360_000);
  return hours ? `${hours}:${date.slice(14, 22)}` : date.slice(14, 22).replace(/^0/, "");
}

export const fileSize = (bytes) =>
  bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
