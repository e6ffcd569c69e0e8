// The service's messages name fields as programs write them. People know them by their captions.
const CAPTIONS = {
  fps: "Frames a second",
  offset_c: "°C at count 0",
  distance_m: "Distance",
  reflected_c: "Surroundings",
  air_c: "Air",
  min_score: "Lowest score",
  dwell_s: "Report a stay after",
  dwell_only: "Only for a stay",
  above_c: "Above",
  for_s: "For at least",
  quiet_s: "Quiet time",
  min_size_px: "Smallest",
  max_size_px: "Largest",
  min_temp_c: "Coolest",
  max_temp_c: "Warmest",
  min_height_m: "Shortest",
  max_height_m: "Tallest",
  min_speed_m_s: "Slowest",
  max_speed_m_s: "Fastest",
  right_name: "Name of the direction",
  left_name: "Name of the direction",
  height_m: "Height",
  tilt_deg: "Tilt",
  roll_deg: "Roll",
  hfov_deg: "Field of view",
};
// Not within quotes, a file's name or an address, which are the user's own words.
const FIELD = new RegExp(
  `(?<![\\w'"./=-])(?:an? )?(${Object.keys(CAPTIONS).join("|")})(?![\\w'"/=-]|\\.\\w)( of(?= -?\\d))?`,
  "g",
);

/** A message of the service, in the console's words. */
export const plain = (text) =>
  text
    .replace(/ \(--[\w-]+\)| after validation/g, "")
    .replace(/: (Input|List|String) should/g, " should")
    .replace(/(?<=raise )max_\w+/g, "the service’s setting $&")
    .replace(FIELD, (_, key, hasValue) => `“${CAPTIONS[key]}”${hasValue ? " set to" : ""}`);
