package failure

import (
	"regexp"
	"strings"
	"sync"

	"github.com/furrow/furrow/internal/record/event"
)

// A family is the wordings of one cause, in lower case.
type family struct {
	outcome event.Outcome
	pattern *regexp.Regexp
}

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?m)" + strings.Join(patterns, "|"))
}

// status matches an HTTP status where a message gives one, and not a number that merely looks like it.
func status(codes string) string {
	return `^(?:` + codes + `) (?:status code|\{)|(?:(?:error|status|status_?code|code|http(?:/[\d.]+)?|rejected|returned|responded with)\W{1,4})(?:` + codes + `)(?:$|[^\w.]|\.(?:\s|$))`
}

// families is in order of precedence, since one message often has the words of several causes:
// a usage limit offers credits for sale, and an empty account comes with status 429.
var families = sync.OnceValue(func() []family {
	const (
		period    = `(?:hour(?:ly)?|daily|weekly|monthly|\d+-day|session|usage|spend(?:ing)?|plan|subscription|credit|message)`
		allowance = `(?:limits?|quota|cap|allowance|allocation|budget)`
		usedUp    = `(?:reached|exceeded|exhausted|hit|used up|depleted)`
	)
	return []family{
		{event.Failed, anyOf(`disk quota`)},
		{event.Setup, anyOf(
			`certificate (?:verif|has expired|is not trusted)|self[- ]signed certificate|unable to (?:verify|get local issuer).{0,20}certificate|invalid peer certificate|x509: `,
			`cannot be used with root`,
			`not (?:running )?in(?:side)? a trusted (?:directory|folder)`,
			`missing environment variable`,
			`issue with the selected model|model_?not_?found|(?:unknown|invalid|unsupported) model\b`,
			`\bmodels?\b.{0,80}(?:not found|(?:does|may) not exist|is not supported)`,
			`(?:unknown|unrecognized|unexpected) (?:option|argument|flag)s?:? ['"]?-|error loading config|configuration is invalid`,
			`version \S+ or (?:newer|later|higher) is required|requires a newer version`,
			`required mcp servers? failed`,
			`yolo mode.{0,30}disabled by`,
			`--jinja|--enable-auto-tool-choice|does not support tools|no endpoints found that support`, // tools are switched off
			`not a valid model|model not exist|deploymentnotfound|(?:don't|not) have access to (?:the )?model|organization must be verified`,
			`(?:location|region|territory) (?:is )?not supported`,
		)},
		{event.Context, anyOf(
			`(?:prompt|input|conversation) (?:is )?too long|prompt_too_long`,
			`context[_ ]?(?:length|window|size|limit)[_ ](?:is |was |has been )?(?:exceeded|full|reached)|context_?overflow`,
			`(?:exceed\w*|out of room|too large|too long).{0,60}context (?:window|length|size|limit)|maximum (?:context|model) length`,
			`token count.{0,30}exceeds|request_too_large`,
			`range of input length|exceeded model token limit|maximum prompt length|prompt exceeds max|reduce the length of the messages`,
		)},
		// A quota by the day is worded like one by the minute, and like an unpaid bill.
		{event.RateLimited, anyOf(
			`per[ _-]?day\b|perday|\((?:tpd|rpd)\)`,
			`exceeded your current quota.*(?:gemini-api/docs/rate-limits|ai\.dev/)`,
		)},
		{event.Transient, anyOf(
			`not (?:your|a) usage limit|temporarily limiting`,
			`your rate limit`,
			`(?:tokens|requests) per[ _-]?(?:min|sec)|perminute|\((?:tpm|rpm)\)|concurren\w+ (?:\w+ )?limit`,
		)},
		{event.Billing, anyOf(
			`insufficient[_ ](?:quota|balance|credits?|funds)|billing_(?:error|hard_limit|not_active)|billing hard limit`,
			`(?:credit|account) balance.{0,20}(?:too low|insufficient|exhausted|depleted)|prepay\w* credits`,
			`check your (?:plan and )?billing|payment (?:is )?required|payment method|(?:past due|unpaid|overdue) (?:invoice|balance)`,
			`arrearage|余额不足|exceeded_current_quota|key limit exceeded \(total|(?:trial|package|plan) has (?:ended|expired)|free tier.{0,30}exhausted`,
			status(`402`),
		)},
		{event.RateLimited, anyOf(
			usedUp+` (?:your|the|its) (?:[\w'.-]+ ){0,4}`+period+` (?:\w+ )?`+allowance,
			`you(?:'ve| have)? `+usedUp+` your (?:[\w'.-]+ ){0,4}(?:`+allowance+`|capacity|usage)`,
			period+`[ _]?`+allowance+`[ _]?(?:[\w'.-]+ ){0,4}`+usedUp,
			`(?:usage|quota) (?:\w+ )?(?:has been |is |was )?(?:reached|exceeded|used up|depleted)|quota (?:is |has been )?exhausted|terminalquotaerror`,
			`budget has been exceeded|exceededbudget|budget_exceeded|key limit exceeded|have no quota|exceeded your monthly included`,
			`out of (?:\w+ ){0,2}(?:usage|credits|quota|messages)`,
			`exceed your account's rate limit|"rate_limit_info":\{"status":"rejected"`,
			allowance+` (?:\w+ )?(?:reached|exceeded)\W.{0,40}resets?\b|`+allowance+` (?:will )?resets? (?:at|in|after|on)\b`,
		)},
		{event.Billing, anyOf(
			`(?:usage|allocation|access|account|billing).{0,30}(?:disabled by|paused|suspended|deactivated)|billing.{0,20}(?:disabled|not (?:enabled|active))`,
			`upgrade (?:to (?:plus|pro|max|a paid)|your plan)|(?:requires?|needs?) (?:an? )?(?:active|paid) (?:subscription|plan)|subscription (?:has )?(?:expired|lapsed)`,
			`(?:add|purchase|buy|requires) (?:more )?credits|no credits|(?:doesn't|not) have any credits`,
		)},
		{event.Auth, anyOf(
			`not (?:logged|signed) in|run /login|(?:log|sign)(?:g?ing)? ?in again|please (?:log|sign) ?in|login (?:is )?(?:required|expired)`,
			`(?:invalid|incorrect|missing|expired|no|revoked) (?:x-)?api[ _-]?key|api[ _-]?key.{0,30}(?:not valid|invalid|missing|expired|not (?:set|found)|revoked|disabled)`,
			`(?:oauth|access|refresh|auth|bearer|security|login) (?:token|session).{0,40}(?:expired|revoked|invalid|could not be refreshed|already)|failed to refresh (?:\w+ )?token`,
			`failed to authenticate|authentication[_ ]?(?:error|failed|cancell?ed|required|page)|\bunauthenticated\b|\bunauthorized\b|invalid_grant`,
			`credentials? (?:are |is )?(?:not valid|invalid|expired|not found)|(?:no|invalid|missing) credentials?|(?:set an|invalid) auth method|providerautherror`,
			`disabled organization|organization (?:has|has been|is) disabled|(?:account|organization) does not have access`,
			`(?:could not load|unable to locate) (?:the default )?credentials|no auth\w* (?:credentials|information)|bad credentials|\bnot authenticated|reauthentication`,
			`(?:your session|^(?:error: )?token) (?:has|is) expired|api[ _-]?key is required|set your api[ _-]?key|invalid subscription key`,
			`no longer supported for gemini code assist|ineligibletiererror`,
			status(`40[13]`),
		)},
		{event.Transient, anyOf(
			`overloaded|high (?:load|demand)|at capacity|no capacity|resource[ _](?:has been )?exhausted`,
			`rate[ _-]?limit|too many requests|throttl|exceeded retry limit`,
			`internal server error|service (?:is )?(?:\w+ )?unavailable|temporarily unavailable|bad gateway|gateway time-?out|server[_ ]error`,
			`(?:request|connection|stream|operation) (?:timed out|(?:idle )?timeout)|unable to connect|cannot connect to api|error sending request|fetch failed|socket hang up`,
			`can retry your request|usually temporary|try again (?:later|in a moment|shortly)`,
			`connection ?(?:was )?(?:error|failed|refused|reset|closed|lost)|network (?:error|is unreachable)|stream (?:disconnected|closed|ended)`,
			`\be(?:connreset|connrefused|timedout|notfound|ai_again|netunreach)\b`,
			`server is busy|too many tokens, please wait|no healthy upstream|upstream connect error|failure in name resolution|getaddrinfo`,
			status(`408|429|5[0-2]\d`),
		)},
	}
})

// hints decide a server's refusal that no family explains. They are too loose for other text.
var hints = sync.OnceValue(func() []family {
	return []family{
		{event.Billing, anyOf(`credit[_ ]balance`)},
		{event.RateLimited, anyOf(`usage[_ ]limit`)},
		{event.Context, anyOf(`context[_ ](?:length|window|size)|maximum number of tokens`)},
	}
})

// asides matches the lines of an error stream that are not why a harness ended: what it went on
// from, and stack frames.
var asides = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^(?:.*(?:now using|using custom model id|retrying (?:after|with)|reconnecting\.\.\.|agent terminated early|web search is disabled|proceeding, even though|"status":"allowed).*|\s+at .*|\s+File ".*)$\n?`)
})

var limitWords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)limit|quota|usage|credits|\b429\b`) })
