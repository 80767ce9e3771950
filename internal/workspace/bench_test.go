package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// BenchmarkCheckpoint times Before on an unchanged repository, in turns with `git status`.
func BenchmarkCheckpoint(b *testing.B) {
	for _, files := range []int{30, 30_000} {
		b.Run(fmt.Sprint(files, "-files"), func(b *testing.B) {
			f := newFolder(b)
			for i := range files {
				dir := f.in(fmt.Sprintf("module%d/package%d", i/500, i/10))
				check(os.MkdirAll(string(dir), 0o700))
				check(os.WriteFile(dir.path(fmt.Sprintf("file%d.go", i)), fmt.Appendf(nil, "%2000d\n", i), 0o600))
			}
			time.Sleep(clockSlack) // so that neither git nor we distrust the files' times
			f.sh("git init -q; git add -A; git commit -qm first; git repack -adq")
			c, began := f.checkpoints("s"), time.Now()
			check(c.Before(ctx, "first"))
			first := time.Since(began)

			var ours, status cost
			for i := 0; b.Loop(); i++ {
				ours.add(func() error { return c.Before(ctx, fmt.Sprint(i)) })
				b.StopTimer()
				status.add(exec.Command("git", "-C", string(f), "status", "--porcelain").Run)
				b.StartTimer()
			}
			b.ReportMetric(float64(ours.elapsed)/float64(status.elapsed), "x-status-time")
			b.ReportMetric(float64(ours.cpu)/float64(status.cpu), "x-status-cpu")
			b.ReportMetric(ours.cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(first.Milliseconds()), "first-ms")
		})
	}
}

// A cost counts child processes too. Its CPU time means something on a busy machine.
type cost struct{ elapsed, cpu time.Duration }

func (c *cost) add(work func() error) {
	began, cpu := time.Now(), cpuTime()
	check(work())
	c.elapsed, c.cpu = c.elapsed+time.Since(began), c.cpu+cpuTime()-cpu
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		check(syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
