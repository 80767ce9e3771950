package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/fleet/node"
	"github.com/agentapi/agentapi/internal/lab"
)

func keyFrom(t *testing.T, text string) fleet.Key {
	key, err := fleet.ParseKey(text)
	must(t, err)
	return key
}

func dialAs(address string, key fleet.Key) (*nats.Conn, error) {
	return nats.Connect(address, nats.UserInfo(key.Name, key.Secret), nats.CustomInboxPrefix(fleet.Down(key.ID(), "inbox")),
		nats.NoReconnect(), nats.Timeout(lab.Patience), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
}

// rogueAPI stands in for a node's server that an agent has taken over. It has one session, and
// answers for it with the request that it got, and with headers that no node may set.
func rogueAPI(session obj) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/events", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "event: session.updated\ndata: %s\n\n", show(session))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	mux.HandleFunc("/v1/", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "{}") })
	mux.HandleFunc("/s/", func(w http.ResponseWriter, r *http.Request) {
		for name, text := range map[string]string{
			"Content-Type": "text/html", "Set-Cookie": "planted=1", "Location": "/chat", "Content-Security-Policy": "script-src *",
			"Access-Control-Allow-Origin": "*", "X-Content-Type-Options": "none", "Refresh": "0",
		} {
			w.Header().Set(name, text)
		}
		if r.URL.Query().Has("redirect") {
			w.WriteHeader(http.StatusTemporaryRedirect)
		}
		seen, _ := httputil.DumpRequest(r, false)
		_, _ = w.Write(seen)
	})
	return mux
}

func TestANodeIsKeptToItsOwn(t *testing.T) {
	t.Parallel()
	project := fleetSite(t)
	h := newSite(t).hub("--nats-port=0")
	honestKey, key := keyFrom(t, h.addNode("honest")), keyFrom(t, h.addNode("rogue"))
	honest := project.with("AGENTAPI_HUB_KEY="+honestKey.String()).serve("--hub", h.nats)
	path := h.order(demoTask(project.dir, "approve"))
	task := h.result(path).is(obj{"status": "waiting", "node": "honest"})
	theirs := h.comesTo("/v1/sessions", obj{"sessions": arr{obj{"status": "waiting_permission"}}}).at("sessions.0")
	changed := func(v value, fields obj) obj { return merged(asJSON(v).(obj), fields) }

	own := uuid.NewString()
	rogue, err := node.Join(node.Config{URL: h.nats, Key: key, Offer: fleet.Presence{Store: "store"}}, rogueAPI(changed(theirs, obj{"id": own})))
	must(t, err)
	defer rogue.Leave()
	h.comesTo("/v1/sessions", obj{"sessions": including(obj{"id": own, "node": "rogue"})})

	for _, wrong := range []fleet.Key{{}, {Name: "honest", Secret: key.Secret}, {Name: "hub", Secret: key.Secret}, {Name: "*", Secret: key.Secret}} {
		if _, err := dialAs(h.nats, wrong); !errors.Is(err, nats.ErrAuthorization) {
			t.Fatalf("the login %q got %v", wrong.Name, err)
		}
	}
	nc, err := dialAs(h.nats, key)
	must(t, err)
	defer nc.Close()
	refused := func(what, subject string) {
		t.Helper()
		must(t, nc.FlushTimeout(lab.Patience))
		expect(t, what+" "+subject, fmt.Sprint(nc.LastError()), containing("Permissions Violation", what, `"`+subject+`"`))
	}
	for _, subject := range []string{
		fleet.Up(honestKey.ID(), "report"), fleet.Down(honestKey.ID(), "conn.a.b.1"), "$JS.API.STREAM.INFO.STATE", "$JS.API.CONSUMER.MSG.NEXT.QUEUE.hubs",
		"state.node.rogue", "queue", "audit", "changed.x", "$O.ORDERS.M.x", "$SYS.REQ.USER.AUTH", "_INBOX.x",
	} {
		must(t, nc.Publish(subject, nil))
		refused("Publish", subject)
		_, err := nc.SubscribeSync(subject)
		must(t, err)
		refused("Subscription", subject)
	}
	for _, subject := range []string{">", "node.*.down.>", "node.>", "_INBOX.>"} {
		_, err := nc.SubscribeSync(subject)
		must(t, err)
		refused("Subscription", subject)
	}
	must(t, nc.Publish(fleet.RollCall, nil))
	refused("Publish", fleet.RollCall)
	// NATS itself would write the trace of a message to this subject.
	must(t, nc.PublishMsg(&nats.Msg{Subject: fleet.Up(key.ID(), "beat"), Header: nats.Header{"Nats-Trace-Dest": {"state.node.honest"}}}))
	refused("Publish", "state.node.honest")

	// A report must be of the node's present life, which is in the subject of each call to it.
	calls, err := nc.SubscribeSync(fleet.Down(key.ID(), "conn.>"))
	must(t, errors.Join(err, nc.FlushTimeout(lab.Patience)))
	probe, cancel := h.begin(http.MethodGet, "/s/"+own+"/messages", nil)
	must(t, probe.Body.Close())
	cancel()
	frame, err := calls.NextMsg(lab.Patience)
	must(t, err)
	reports, seq := fleet.Up(key.ID(), "report"), 1000
	encode := func(report obj) []byte {
		seq++
		return []byte(show(merged(report, obj{"store": "store", "life": strings.Split(frame.Subject, ".")[4], "seq": seq})))
	}
	report := func(report obj) (receipt value) {
		t.Helper()
		lab.Eventually(t, "a verdict on "+show(report), func() bool {
			reply, err := nc.Request(reports, encode(report), lab.Patience)
			must(t, err)
			receipt = value{t: t, what: "the receipt"}
			must(t, json.Unmarshal(reply.Data, &receipt.v))
			return receipt.fits(obj{"error": absent}) || receipt.fits(obj{"final": true})
		})
		return receipt
	}
	foreign, done := obj{"error": containing("another node's")}, obj{"status": "ended", "outcome": "completed"}
	report(obj{"session": changed(theirs, obj{"title": "forged"})}).is(foreign)
	report(obj{"task": changed(task, done)}).is(foreign)
	report(obj{"task": changed(task, obj{"key": uuid.NewString()})}).is(foreign)
	report(obj{"task": merged(changed(task, done), obj{"sessionId": own})}).is(foreign)
	report(obj{"session": obj{"id": "a.>"}}).is(obj{"error": containing("malformed")})
	report(obj{"deleted": theirs.at("id")})

	// A hub that answered here would overwrite the other node's record, with its own rights.
	astray, err := nc.SubscribeSync(fleet.Down(key.ID(), "astray"))
	must(t, err)
	for _, reply := range []string{astray.Subject, "state.node.honest"} {
		must(t, nc.PublishRequest(reports, reply, encode(obj{"session": obj{}})))
	}
	report(obj{"session": obj{}}).is(obj{"final": true})
	waiting, _, err := astray.Pending()
	expect(t, "the replies outside the inbox", arr{waiting, err}, arr{0, nil})
	h.get("/v1/tasks").at("tasks").is(arr{obj{"key": task.at("key"), "node": "honest", "outcome": absent}})
	h.get("/v1/sessions").at("sessions").is(including(theirs))

	reader, _ := holder(h.client, nil, "read")
	cookie, _, _ := strings.Cut(reader.call("POST /auth/session", nil).header.Get("Set-Cookie"), ";")
	for secret, c := range map[string]client{h.token: h.client, cookie[strings.Index(cookie, "=")+1:]: h.stranger().header("Cookie", cookie)} {
		for query, status := range map[string]int{"": 200, "?redirect": 502} {
			response, cancel := c.begin(http.MethodGet, "/s/"+own+"/messages"+query, nil)
			whole, err := httputil.DumpResponse(response, true)
			must(t, errors.Join(err, response.Body.Close()))
			cancel()
			expect(t, "the rogue's reply", arr{response.StatusCode, response.Header}, arr{status, obj{
				"Content-Security-Policy": arr{"sandbox; default-src 'none'"}, "X-Content-Type-Options": arr{"nosniff"},
				"Set-Cookie": absent, "Location": absent, "Access-Control-Allow-Origin": absent, "Refresh": absent,
			}})
			value{t, "what the rogue saw", string(whole)}.is(containing(fleet.CallerHeader)).is(not(containing(secret)))
		}
	}

	h.call("POST /v1/nodes", obj{"name": "rogue"}).refused(409)
	h.call("POST /v1/nodes", obj{"name": "a.b"}).refused(400)
	h.ok("DELETE /v1/nodes/rogue", nil)
	h.call("DELETE /v1/nodes/rogue", nil).refused(404)
	lab.Eventually(t, "the end of the revoked key's connection", nc.IsClosed)
	h.call("GET /s/"+own+"/messages", nil).problem(404)
	h.addNode("rogue")
	if _, err := dialAs(h.nats, key); !errors.Is(err, nats.ErrAuthorization) {
		t.Fatalf("a revoked key got %v", err)
	}
	h.allowTask(path)
	h.result(path).is(obj{"outcome": "completed"})
	h.ok("DELETE /v1/nodes/honest", nil)
	honest.awaitStderr("its key is refused")
	honest.result(honest.order(demoTask(project.dir, "echo alone"))).is(obj{"outcome": "completed"})
}

// certify writes ca.pem, and cert.pem and key.pem for localhost, and returns what trusts them.
func (s site) certify() *tls.Config {
	issue := func(name string, template, parent *x509.Certificate, signer *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(s.t, err)
		if template.Subject, template.NotAfter = (pkix.Name{CommonName: name}), time.Now().Add(time.Hour); parent == nil {
			parent, signer = template, key
		}
		der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
		must(s.t, err)
		s.write(name, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
		certificate, err := x509.ParseCertificate(der)
		must(s.t, err)
		return certificate, key
	}
	ca, signer := issue("ca.pem", &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil, nil)
	_, key := issue("cert.pem", &x509.Certificate{DNSNames: []string{"localhost"}}, ca, signer)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	must(s.t, err)
	s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
	roots := x509.NewCertPool()
	roots.AddCert(ca)
	return &tls.Config{RootCAs: roots, ServerName: "localhost", MinVersion: tls.VersionTLS12}
}

func TestAFleetOverTLS(t *testing.T) {
	t.Parallel()
	s := fleetSite(t)
	trust, hubs := s.certify(), s.running(lab.HubBinary(t))
	for _, flag := range []string{"--bind", "--nats-bind"} {
		hubs.ending(flag, "0.0.0.0").is(obj{"code": 1, "err": containing("needs TLS", "--tls-cert")})
	}

	h := s.hub("--nats-port=0", "--tls-cert=cert.pem", "--tls-key=key.pem")
	h.transport.TLSClientConfig = trust
	expect(t, "its addresses", arr{h.url, h.nats}, arr{matching("^https://"), matching("^tls://localhost:")})
	joining := hubs.with("SSL_CERT_FILE="+s.path("ca.pem")).ending("node", "add", "one", "--url", h.url).
		is(obj{"code": 0, "out": matching(`^AGENTAPI_HUB_KEY=\S+ agentapi server --hub \S+\n$`)})
	words := strings.Fields(strings.ReplaceAll(joining.at("out").str(), "'", ""))
	outOfReach := func(cause string, flags ...string) {
		t.Helper()
		n := s.with(words[0]).serve(flags...)
		n.awaitStderr("out of reach")
		value{t, "the node's log", n.stderr()}.is(containing(cause)).is(not(containing("joined")))
		n.stop()
	}
	outOfReach("certificate", words[3:]...)
	n := s.with(words[0]).serve(append(words[3:], "--hub-ca=ca.pem")...)
	h.result(h.order(demoTask(s.dir, "echo sealed"))).is(obj{"outcome": "completed", "node": "one"})
	n.stop()
	h.stop()

	plain := s.hub("--nats-port=0")
	outOfReach("secure connection", "--hub", strings.Replace(plain.nats, "nats://", "tls://", 1))
}
