import type { Schemas } from "agentapi-client";
import { day, usd } from "../lib/format";
import { useNow } from "../lib/hooks";

const days = 30;

/** Spending by day, in the reader's time zone. */
export function CostChart({ cost }: { cost: Schemas["Cost"] }) {
  const now = new Date(useNow());
  const byDay = new Map<string, number>();
  for (const hour of cost.hourly) {
    const date = new Date(hour.hour).toDateString();
    byDay.set(date, (byDay.get(date) ?? 0) + hour.usd);
  }
  const bars = Array.from({ length: days }, (_, i) => {
    const date = new Date(now.getFullYear(), now.getMonth(), now.getDate() - (days - 1 - i));
    return { label: day(date), amount: byDay.get(date.toDateString()) ?? 0 };
  });
  const ofLast = (count: number) => bars.slice(-count).reduce((sum, { amount }) => sum + amount, 0);
  const most = Math.max(...bars.map(({ amount }) => amount));
  const totals = { Today: ofLast(1), "7 days": ofLast(7), "30 days": ofLast(days), "In all": cost.usd };
  return (
    <figure className="costs">
      <dl>
        {Object.entries(totals).map(([name, amount]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{usd(amount)}</dd>
          </div>
        ))}
      </dl>
      <div className="chart" role="img" aria-label={`Cost per day over ${days} days, at most ${usd(most)}`}>
        {bars.map(({ label, amount }) => (
          <span key={label} title={`${label}: ${usd(amount)}`} style={{ height: `${(100 * amount) / (most || 1)}%` }} />
        ))}
      </div>
      <figcaption>
        <span>{bars[0]?.label}</span> <span>At API list prices</span> <span>Today</span>
      </figcaption>
    </figure>
  );
}
