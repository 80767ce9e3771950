import { Check, Copy, type LucideIcon } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { copy } from "../lib/browser";
import { attempt } from "../state/toasts";

type Props = ComponentProps<"button">;

export function Button({ tone = "plain", ...props }: Props & { tone?: "plain" | "primary" | "danger" | "quiet" }) {
  return <button type="button" {...props} className={`button ${tone} ${props.className ?? ""}`} />;
}

export function IconButton({ icon: Icon, label, children, ...props }: Props & { icon: LucideIcon; label: string }) {
  return (
    <Button tone="quiet" aria-label={label} title={label} {...props} className={`icon ${props.className ?? ""}`}>
      <Icon />
      {children}
    </Button>
  );
}

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false);
  const run = async () => {
    await copy(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return <IconButton icon={copied ? Check : Copy} label={copied ? "Copied" : label} onClick={() => attempt(run())} />;
}
