// This stands in for cmd/agentapi, and has a data race.
package main

import "fmt"

func main() {
	done, n := make(chan bool), 0
	go func() {
		n++
		close(done)
	}()
	n++
	<-done
	fmt.Println("stand-in", n > 0)
}
