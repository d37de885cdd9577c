package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"
)

const (
	botID, botToken      = 77, "77:s3cret-token"
	ownChat, strangeChat = 42, 666
)

// A botServer stands in for Telegram, as the Bot API's documentation describes it.
type botServer struct {
	*testing.T
	url    string
	sent   chan models.Message
	unread []models.Message

	mu        sync.Mutex
	updates   []models.Update // not yet confirmed by an offset
	last      int64
	changed   chan struct{}
	poller    *http.Request
	conflicts int
	busyUntil time.Time
	throttle  bool // the next message meets a 429
}

func newBotServer(t *testing.T) *botServer {
	s := &botServer{T: t, sent: make(chan models.Message, 100), changed: make(chan struct{}), last: 5000}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /bot"+botToken+"/getUpdates", s.getUpdates)
	mux.HandleFunc("POST /bot"+botToken+"/sendMessage", s.sendMessage)
	mux.HandleFunc("POST /bot"+botToken+"/answerCallbackQuery", func(w http.ResponseWriter, _ *http.Request) { botResult(w, true) })
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { botError(w, 401, "Unauthorized") })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func botResult[T any](w http.ResponseWriter, result T) {
	data, _ := json.Marshal(result)
	fmt.Fprintf(w, `{"ok":true,"result":%s}`, data)
}

func botError(w http.ResponseWriter, code int, description string) {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"ok":false,"error_code":%d,"description":%q,"parameters":{"retry_after":2}}`, code, description)
}

// wake needs the lock.
func (s *botServer) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// getUpdates holds a request until there is news. A second request ends the first with a 409.
func (s *botServer) getUpdates(w http.ResponseWriter, r *http.Request) {
	offset, _ := strconv.ParseInt(r.FormValue("offset"), 10, 64)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.updates, s.poller = slices.DeleteFunc(s.updates, func(u models.Update) bool { return u.ID < offset }), r
	for s.wake(); len(s.updates) == 0 && r.Context().Err() == nil; {
		if s.poller != r {
			s.conflicts++
			botError(w, 409, "Conflict: terminated by other getUpdates request")
			return
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		s.mu.Lock()
	}
	botResult(w, s.updates)
}

func (s *botServer) sendMessage(w http.ResponseWriter, r *http.Request) {
	m := models.Message{Text: r.FormValue("text"), Chat: models.Chat{ID: ownChat}, From: &models.User{ID: botID}, Date: 1}
	_ = json.Unmarshal([]byte(r.FormValue("reply_markup")), &m.ReplyMarkup)
	size := len(utf16.Encode([]rune(m.Text)))
	tooLong := m.ReplyMarkup != nil && slices.ContainsFunc(m.ReplyMarkup.InlineKeyboard, func(row []models.InlineKeyboardButton) bool { return len(row[0].CallbackData) > 64 })
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case size == 0 || size > 4096 || tooLong || r.FormValue("chat_id") != fmt.Sprint(ownChat) || r.FormValue("parse_mode") != "" || time.Now().Before(s.busyUntil):
		s.Errorf("a message that breaks the rules: %v", r.Form)
		botError(w, 400, "Bad Request")
	case s.throttle:
		s.throttle, s.busyUntil = false, time.Now().Add(2*time.Second)
		botError(w, 429, "Too Many Requests")
	default:
		s.sent <- m
		botResult(w, m)
	}
}

// deliver queues an update. One that has a number is a replay.
func (s *botServer) deliver(u models.Update) models.Update {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u.ID == 0 {
		s.last++
		u.ID = s.last
	}
	s.updates = append(s.updates, u)
	s.wake()
	return u
}

func (s *botServer) write(chat int64, words string, to *models.Message) models.Update {
	return s.deliver(models.Update{Message: &models.Message{Text: words, Chat: models.Chat{ID: chat}, ReplyToMessage: to, Date: int(time.Now().Unix())}})
}

func (s *botServer) press(chat int64, m models.Message, data string) {
	m.Chat.ID = chat
	message, _ := json.Marshal(m)
	var press models.CallbackQuery
	if err := json.Unmarshal(fmt.Appendf(nil, `{"id":"1","data":%q,"message":%s}`, data, message), &press); err != nil {
		s.Fatal(err)
	}
	s.deliver(models.Update{CallbackQuery: &press})
}

// hears takes the first message with some words. Replies and news may overtake each other.
func (s *botServer) hears(words string) models.Message {
	s.Helper()
	for {
		if i := slices.IndexFunc(s.unread, func(m models.Message) bool { return strings.Contains(m.Text, words) }); i >= 0 {
			m := s.unread[i]
			s.unread = slices.Delete(s.unread, i, i+1)
			return m
		}
		select {
		case m := <-s.sent:
			s.unread = append(s.unread, m)
		case <-time.After(patience):
			for _, m := range s.unread {
				s.Log(m.Text)
			}
			s.Fatalf("no message said %q", words)
		}
	}
}

func buttonData(m models.Message, row int) string {
	return m.ReplyMarkup.InlineKeyboard[row][0].CallbackData
}

func (s *botServer) settings() string {
	return fmt.Sprintf("[notify.telegram]\ntoken = '$TELEGRAM_TOKEN'\nchat = %d\nserver = '%s'\n", ownChat, s.url)
}

func TestAnswersFromTelegram(t *testing.T) {
	t.Parallel()
	s, w := newBotServer(t), newWorld(t)
	w.env, s.throttle = append(w.env, "TELEGRAM_TOKEN="+botToken), true
	w.task(`echo $FURROW_STEP >work; case $FURROW_STEP in
1) echo '{"question":"Which <b>one</b>?","options":["2","1"]}' >.furrow/ask;;
2) echo '{"why":"publish","run":["sh","-c","echo once >>ran"]}' >.furrow/ask;;
3) printf '{"why":"long","run":["echo","%03500d"]}' 0 >.furrow/ask;;
*) echo 'And now?' >.furrow/ask;;
esac`, s.settings())
	run := w.start("loop")

	question := s.hears("Which <b>one</b>?")
	s.press(strangeChat, question, buttonData(question, 1))
	s.write(strangeChat, "/stop", &question)
	s.press(ownChat, question, buttonData(question, 0))
	s.hears("Answered: 2.")

	request := s.hears("echo once >>ran")
	s.press(ownChat, question, buttonData(question, 1))
	s.hears("closed")
	s.write(ownChat, "yes", &request)
	s.hears("use its buttons")
	s.press(ownChat, request, buttonData(request, 0))
	s.hears("Approved")

	long := s.hears("too long to show whole")
	s.press(ownChat, request, buttonData(request, 0))
	s.hears("closed")
	s.press(ownChat, long, strings.Replace(buttonData(long, 0), "deny", "approve", 1))
	s.hears("closed")
	s.press(ownChat, long, buttonData(long, 0))
	s.hears("Denied")

	s.hears("And now?")
	told := s.write(ownChat, "/tell@furrow_bot be brief", nil)
	s.hears("it stands until")

	// A second task's run waits for the first's poller to end, and then takes over.
	other := *w
	other.dir = t.TempDir()
	other.task("echo x >>work; echo 'The other asks' >.furrow/ask", s.settings())
	otherRun := other.start("loop", "--max-steps", "2")
	asked := s.hears("The other asks")
	s.write(ownChat, "/stop", nil)
	s.hears("With several runs alive")
	s.write(ownChat, "/stop", &long)
	s.hears("Stopping")
	run.exits(0)
	s.deliver(told)
	s.write(ownChat, "/status", nil)
	s.hears("Asking: the run waits for you")
	s.write(ownChat, "In my own words", &asked)
	s.hears("Answered: In my own words")
	otherRun.exits(0)

	w.lacks(other.furrow(0, "tell", "--list"), "be brief")
	s.mu.Lock()
	defer s.mu.Unlock()
	if ran, messages := w.read("ran"), w.furrow(0, "tell", "--list"); ran != "once\n" || strings.Count(messages, "be brief") != 1 || s.conflicts > 0 {
		t.Errorf("the action wrote %q, there were %d conflicts, and the messages are:\n%s", ran, s.conflicts, messages)
	}
}

func TestNotificationsGoByProxyAndShowARefusal(t *testing.T) {
	t.Parallel()
	s, w := newBotServer(t), newWorld(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Content string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		http.Error(w, fmt.Sprintf("no room at %s for %q", r.URL, body.Content), http.StatusBadRequest)
	}))
	defer proxy.Close()
	w.write("keys", "TELEGRAM_TOKEN=77:wrong-token\nhttp_proxy="+proxy.URL)
	w.task("true", "[sandbox]\nenv_file = 'keys'\n[notify]\nurls = ['http://hooks.invalid/api/webhooks/very-s3cret']\n"+s.settings())
	doctor := w.start("doctor", "--notify")
	doctor.wait()
	w.has(doctor.output(), "no room at http://hooks.invalid/", "```", "check the token")
	w.lacks(doctor.output(), "very-s3cret", "wrong-token")
}
