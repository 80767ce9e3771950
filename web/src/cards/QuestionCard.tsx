import type { AgentRequest } from "agentapi-client";
import { useId, useRef } from "react";
import { Button } from "../ui/Button";
import { Problem } from "../ui/Modal";
import { useAnswer, useBegun } from "./answer";
import { Card, useNumberKeys } from "./Card";

interface Given {
  picked: string[];
  typed: string;
}

const nothing: Given = { picked: [], typed: "" };

const valuesOf = ({ picked, typed }: Given) => (typed.trim() ? [...picked, typed] : picked);

/** Asks one question at a time, and sends the answers together. */
export function QuestionCard({ request }: { request: AgentRequest }) {
  const { answer, error } = useAnswer(request);
  const formID = useId();
  const form = useRef<HTMLFormElement>(null);
  const [{ step, all }, keep] = useBegun<{ step: number; all: Record<number, Given> }>(request, { step: 0, all: {} });
  const questions = request.questions ?? [];
  const question = questions[step]!;
  const options = question.options ?? [];
  const given = all[step] ?? nothing;
  const give = (next: Given) => keep({ step, all: { ...all, [step]: next } });
  const last = step === questions.length - 1;
  const ready = question.optional || valuesOf(given).length > 0;

  const pick = (label: string) => {
    const others = given.picked.filter((other) => other !== label);
    if (question.multi_select) give({ ...given, picked: others.length < given.picked.length ? others : [...others, label] });
    else give({ picked: [label], typed: "" });
  };
  const inputs = () => form.current?.querySelectorAll("input");
  useNumberKeys((index) => {
    if (options[index]) pick(options[index].label);
    inputs()?.[index]?.focus(); // so that Enter goes on
  });
  const go = (to: number) => {
    keep({ step: to, all });
    requestAnimationFrame(() => inputs()?.[0]?.focus());
  };
  const submit = () => {
    if (!last) return go(step + 1);
    const answers = questions.map(({ id }, i) => [id, valuesOf(all[i] ?? nothing)] as const);
    answer({ answers: Object.fromEntries(answers) });
  };

  const footer = (
    <>
      <Problem text={error} />
      <div className="actions">
        <Button type="submit" form={formID} tone="primary" disabled={!ready}>
          {last ? "Send answers" : "Next"}
        </Button>
        {step > 0 && <Button onClick={() => go(step - 1)}>Back</Button>}
        <span className="grow" />
        {request.options?.map(({ id, label }) => (
          <Button key={id} tone="quiet" onClick={() => answer({ option_id: id })}>
            {label}
          </Button>
        ))}
      </div>
    </>
  );
  const kind = [questions.length > 1 ? `Question ${step + 1} of ${questions.length}` : "Question", question.header].filter(
    Boolean,
  );
  return (
    <Card kind={kind.join(" · ")} title={question.question} footer={footer}>
      {request.detail && <p className="raw muted">{request.detail}</p>}
      <form
        key={step}
        id={formID}
        ref={form}
        className="options"
        onSubmit={(event) => {
          event.preventDefault();
          if (ready) submit();
        }}
      >
        {options.map(({ label, description }, i) => (
          <label key={i} className="check">
            <input
              type={question.multi_select ? "checkbox" : "radio"}
              name="option"
              checked={given.picked.includes(label)}
              onChange={() => pick(label)}
            />
            <span className="grow">
              {label} {description && <small>{description}</small>}
            </span>
            {i < 9 && <kbd aria-hidden>{i + 1}</kbd>}
          </label>
        ))}
        {(question.free_text || options.length === 0) && (
          <input
            type={question.secret ? "password" : "text"}
            autoComplete="off"
            aria-label="Your answer"
            placeholder={(options.length > 0 ? "Something else" : "Your answer") + (question.optional ? " (optional)" : "")}
            value={given.typed}
            onChange={(event) => give({ picked: question.multi_select ? given.picked : [], typed: event.target.value })}
          />
        )}
      </form>
    </Card>
  );
}
