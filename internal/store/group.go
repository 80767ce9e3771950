package store

import "sync"

// A commit is changes on their way to the disk, all or none.
type commit struct {
	write func(exec func(string, ...any))
	// then runs while the database is still held.
	then func(error)
	done bool
}

// A group is the commits that wait for the database.
type group struct {
	mu      sync.Mutex
	waiting []*commit
}

func (g *group) take() (all []*commit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	all, g.waiting = g.waiting, nil
	return all
}

// commit returns once c is done. Whoever gets the database writes all that wait, with one sync.
func (d *database) commit(c *commit) {
	d.group.mu.Lock()
	d.group.waiting = append(d.group.waiting, c)
	d.group.mu.Unlock()

	d.mu.Lock()
	defer d.mu.Unlock()
	if c.done {
		return
	}
	all := d.group.take()
	err := d.transaction(func(exec func(string, ...any)) {
		for _, c := range all {
			c.write(exec)
		}
	})
	for _, c := range all {
		if c.done = true; err != nil && len(all) > 1 {
			c.then(d.transaction(c.write)) // one's fault must not be another's
		} else {
			c.then(err)
		}
	}
}
