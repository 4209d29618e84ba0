// Describes a file to the server without reading all of it.

const [SAMPLES, SAMPLE_BYTES] = [8, 2 ** 15];
const METADATA_TIMEOUT_MS = 5000;
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let value = byte;
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});
const described = new WeakMap();

/** The path within the chosen folder, without that folder's own name. */
export const relativePath = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;

export async function describeVideo(file) {
  if (!described.has(file)) {
    const [fingerprint, seconds] = await Promise.all([readFingerprint(file), readSeconds(file)]);
    described.set(file, { path: relativePath(file), fingerprint, duration_seconds: seconds });
  }
  return described.get(file);
}

/** The same as `fingerprint_file` in the Python client, so that either resumes the other's run. */
async function readFingerprint(file) {
  let checksums = "";
  for (let number = 0; number < SAMPLES; number++) {
    const at = Math.floor((Math.max(0, file.size - SAMPLE_BYTES) * number) / (SAMPLES - 1));
    const bytes = new Uint8Array(await file.slice(at, at + SAMPLE_BYTES).arrayBuffer());
    const crc = bytes.reduce((sum, byte) => CRC_TABLE[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
    checksums += (~crc >>> 0).toString(16).padStart(8, "0");
  }
  return `${file.size}-${checksums}`;
}

/** Null if the browser cannot play the file. */
async function readSeconds(file) {
  if (!file.type.startsWith("video/")) return null;
  const [video, url] = [document.createElement("video"), URL.createObjectURL(file)];
  await new Promise((resolve) => {
    Object.assign(video, { preload: "metadata", onloadedmetadata: resolve, onerror: resolve });
    setTimeout(resolve, METADATA_TIMEOUT_MS);
    video.src = url;
  });
  const seconds = video.duration;
  // A browser allows only so many players at a time.
  video.removeAttribute("src");
  video.load();
  URL.revokeObjectURL(url);
  return seconds > 0 && seconds < 10 ** 6 ? seconds : null;
}
