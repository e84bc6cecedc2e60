// Reads the files that a person chooses.

import { mebibytes } from "./wording.js";

/** A file that cannot be used. Its message is for the person who chose it. */
export class UnusableFile extends Error {}

/** The files just chosen. The chooser is emptied, or it would stay silent when the same file is chosen again. */
export function takeFiles(input) {
  const files = [...input.files];
  input.value = "";
  return files;
}

/** A copy in memory, since a browser refuses to send a file that has changed on the disk after it was chosen. */
export async function copyOfFile(file, mostBytes) {
  if (file.size > mostBytes) {
    throw new UnusableFile(`${file.name} is larger than ${mebibytes(mostBytes)}. Remove the columns that you do not need, or split it.`);
  }
  try {
    // A Mac spells the accents in a file's name otherwise than a keyboard does.
    return new File([await file.arrayBuffer()], file.name.normalize());
  } catch {
    throw new UnusableFile(`${file.name} cannot be read. If another program has it open, close it and choose it again.`);
  }
}

/** The text of a file in UTF-8 or UTF-16. */
export async function textOf(file) {
  const reader = new FileReader();
  await new Promise((resolve) => Object.assign(reader, { onloadend: resolve }).readAsText(file));
  if (reader.result.includes("\ufffd")) throw new UnusableFile(`${file.name} is not in UTF-8. Save it as UTF-8, and choose it again.`);
  return reader.result;
}
