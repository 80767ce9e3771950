export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

const timeOfDay = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const dayOfYear = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const day = (time: Date) => dayOfYear.format(time);

/** A time of day, with the date unless that is today's. */
export function clock(time: string) {
  const at = new Date(time);
  if (Number.isNaN(at.getTime())) return ""; // a fleet's machine may report anything
  return at.toDateString() === new Date().toDateString() ? timeOfDay.format(at) : `${day(at)}, ${timeOfDay.format(at)}`;
}

export function duration(ms: number) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (ms < 950) return `${(Math.max(0, ms) / 1000).toFixed(1)}s`;
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

export const between = (from: string, to: string | number) => duration(new Date(to).getTime() - Date.parse(from));

export const usd = (amount: number) => (amount > 0 && amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`);

export const short = (count: number) => compact.format(count);

export const plural = (count: number, noun: string) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const baseName = (path: string) => path.split("/").findLast(Boolean) ?? path;

export function excerpt(text: string, length = 120) {
  const line = text
    .slice(0, length * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > length ? `${line.slice(0, length - 1).toWellFormed()}…` : line;
}

export const asJSON = (value: unknown) => JSON.stringify(value, null, 2) ?? "";

/** Spells out the characters that could make a command read as another. */
export const unmasked = (text: string) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

// eslint-disable-next-line no-control-regex
const colours = /\x1b\[[0-9;?]*[a-zA-Z]/g;

/** A command's output without the escape sequences that were meant for a terminal. */
export const plain = (output: string) => output.replace(colours, "");
