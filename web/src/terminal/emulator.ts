import { FitAddon } from "@xterm/addon-fit";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { isWebAddress } from "../lib/browser";

const openLink = (_: MouseEvent, address: string) => isWebAddress(address) && open(address, "_blank", "noopener");

const shellFont = 13;
const [smallestFont, largestFont] = [11, 20];
const charWidth = 0.61; // of a monospaced font, in ems
const scrollbarWidth = 16;

/** Fills an element with a terminal. Given columns, it keeps that width and fits its font instead. */
export function openEmulator(host: HTMLElement, columns?: number) {
  const terminal = new Terminal({
    fontFamily: getComputedStyle(host).fontFamily,
    fontSize: shellFont,
    scrollback: 5000,
    minimumContrastRatio: 4.5,
    theme: { background: "#141517", foreground: "#e4e4e2" },
    linkHandler: { activate: openLink },
  });
  const fitter = new FitAddon();
  terminal.loadAddon(fitter);
  terminal.loadAddon(new WebLinksAddon((event, seen) => openLink(event, wholeLink(terminal, seen))));
  // The terminal takes every key, Tab too, but for the one that leaves it.
  terminal.attachCustomKeyEventHandler((event) => !(event.ctrlKey && event.code === "Backquote"));
  terminal.open(host);
  const fit = () => {
    if (columns) {
      const font = Math.floor((host.clientWidth - scrollbarWidth) / columns / charWidth);
      terminal.options.fontSize = Math.min(largestFont, Math.max(smallestFont, font));
    }
    const size = fitter.proposeDimensions();
    if (size?.rows) terminal.resize(columns ?? size.cols, size.rows);
  };
  const observer = new ResizeObserver(fit);
  observer.observe(host);
  fit();
  const close = () => {
    observer.disconnect();
    terminal.dispose();
  };
  return { terminal, close };
}

/** The addresses in the latest rows, whole even if they run over several of them. */
function linksIn({ buffer, cols }: Terminal, rows: number): string[] {
  let text = "";
  for (let y = Math.max(0, buffer.active.length - rows); y < buffer.active.length; y++) {
    const row = buffer.active.getLine(y);
    // A wide character takes two cells, so the text's length does not say whether the row is full.
    text += (row?.translateToString(true) ?? "") + (row?.getCell(cols - 1)?.getChars() ? "" : "\n");
  }
  return text.match(/https?:\/\/[^\s"'<>]*[^\s"'<>.,;:!?)\]]/g) ?? [];
}

const linkRows = 200;

export const lastLink = (terminal: Terminal) => linksIn(terminal, linkRows).at(-1);

/** xterm joins only the rows that it wrapped itself, and an agent's screen comes already broken. */
function wholeLink(terminal: Terminal, seen: string) {
  const all = linksIn(terminal, Infinity);
  return all.includes(seen) ? seen : (all.findLast((address) => address.startsWith(seen)) ?? seen);
}
