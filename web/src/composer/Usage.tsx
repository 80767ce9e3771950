import * as Popover from "@radix-ui/react-popover";
import { X } from "lucide-react";
import { between, short } from "../lib/format";
import { useNow } from "../lib/hooks";
import { saved } from "../lib/saved";
import { useStore } from "../lib/store";
import { inTurn, useConversation, useLive, useStatus } from "../state/live";
import { attempt } from "../state/toasts";
import { Button, IconButton } from "../ui/Button";
import { compact } from "./commands";

const toneOf = (percent: number) => (percent >= 90 ? "bad" : percent >= 75 ? "warn" : "busy");

function Gauge({ label, percent, detail }: { label: string; percent?: number; detail: string }) {
  return (
    <div className="gauge">
      <b>{label}</b>
      <span>{percent !== undefined && `${Math.round(percent)}%`}</span>
      {percent !== undefined && <progress className={toneOf(percent)} aria-label={label} max={100} value={percent} />}
      <small>{detail}</small>
    </div>
  );
}

function Gauges() {
  const live = useLive();
  const status = useStatus();
  const busy = useConversation(inTurn);
  const now = new Date(useNow(1000)).toISOString();
  const { context, rate_limits = [] } = status?.usage ?? {};
  return (
    <>
      {!!context?.size && (
        <Gauge
          label="Context"
          percent={(100 * context.used) / context.size}
          detail={`${short(context.used)} of ${short(context.size)} tokens`}
        />
      )}
      {rate_limits.map(({ id, label, used_percent, resets_at, status }) => (
        <Gauge
          key={id}
          label={label}
          percent={used_percent}
          detail={[status?.replaceAll("_", " "), resets_at && `resets in ${between(now, resets_at)}`].filter(Boolean).join(" · ")}
        />
      ))}
      {status?.capabilities.compact && (
        <Popover.Close asChild>
          <Button disabled={busy} onClick={() => attempt(compact(live))}>
            Compact the context
          </Button>
        </Popover.Close>
      )}
    </>
  );
}

export function ContextRing() {
  const { context, rate_limits } = useStatus()?.usage ?? {};
  if (!context?.size && !rate_limits?.length) return null;
  const percent = context?.size ? Math.round((100 * context.used) / context.size) : 0;
  return (
    <Popover.Root>
      <Popover.Trigger asChild>
        <Button tone="quiet" aria-label={`Context: ${percent}% used`} title="Context and rate limits">
          <svg className={`ring ${toneOf(percent)}`} viewBox="0 0 20 20" aria-hidden>
            <circle cx="10" cy="10" r="8" />
            <circle cx="10" cy="10" r="8" pathLength="100" strokeDasharray={`${percent} 100`} />
          </svg>
          <span className="wide-only">{percent}%</span>
        </Button>
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Content
          className="menu gauges"
          aria-label="Context and rate limits"
          side="top"
          sideOffset={4}
          collisionPadding={8}
        >
          <Gauges />
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  );
}

/** A smaller context costs too little to read again for a hint to be worth it. */
const hintTokens = 50_000;

function ExpiredCache({ expiry, tokens }: { expiry: string; tokens: number }) {
  const live = useLive();
  const compacts = useStatus()?.capabilities.compact;
  const store = saved(`cache hint ${live.slot}`, "");
  const dismissed = useStore(store) === expiry;
  if (useNow(15_000) < Date.parse(expiry) || dismissed) return null;
  return (
    <div className="strip" role="status">
      <span className="grow">
        The prompt cache has expired, so the next message reads all {short(tokens)} tokens again at full price.
      </span>
      {compacts && <Button onClick={() => attempt(compact(live))}>Compact first</Button>}
      <IconButton icon={X} label="Dismiss the cache hint" onClick={() => store.set(expiry)} />
    </div>
  );
}

export function CacheHint() {
  const { context, prompt_cache } = useStatus()?.usage ?? {};
  const busy = useConversation(inTurn);
  return (
    !busy &&
    prompt_cache &&
    context &&
    context.used >= hintTokens && <ExpiredCache expiry={prompt_cache.expires_at} tokens={context.used} />
  );
}
