package session

// These are the words that clients of AgentAPI know, in replies and in webhooks alike.

// Status is running, limited, completed only for the outcome completed, or else failed.
func (o Outcome) Status() string {
	switch o {
	case "":
		return "running"
	case Completed, Limited:
		return string(o)
	default:
		return "failed"
	}
}

// Activity is the word for Status.Busy.
func Activity(busy bool) string {
	if busy {
		return "running"
	}
	return "stable"
}

// Shown makes a parked session ready, which for a client it is: a message starts the agent.
func (l Lifecycle) Shown() Lifecycle {
	if l == Parked {
		return Ready
	}
	return l
}
