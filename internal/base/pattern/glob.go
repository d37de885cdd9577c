package pattern

import "strings"

// translate rewrites one of git's globs for the glob library, which has braces, lacks [:alpha:]
// and its like, and takes "dir/**" to be dir itself too. A glob that git finds malformed, and so
// never matches, is not ok.
func translate(glob string) (translated string, ok bool) {
	var out strings.Builder
	for rest := glob; rest != ""; {
		token := rest[:1]
		length := 1
		switch token {
		case `\`:
			if length = 2; len(rest) < length {
				return "", false
			}
			token = escape(rest[1:2])
		case "{", "}":
			token = `\` + token
		case "*":
			length = len(rest) - len(strings.TrimLeft(rest, "*"))
			before, after := glob[:len(glob)-len(rest)], rest[length:]
			switch wholeName := length > 1 && (before == "" || before[len(before)-1] == '/'); {
			case wholeName && after == "":
				token = "**/*"
			case wholeName && after[0] == '/':
				token = "**"
			case wholeName && strings.HasPrefix(after, `\/`):
				token = "*/**"
			}
		case "[":
			if token, length = class(rest); length == 0 {
				return "", false
			}
		}
		out.WriteString(token)
		rest = rest[length:]
	}
	return out.String(), !strings.Contains("/"+out.String()+"/", "//") // no path has an empty name
}

// noneOf opens a negated class, which the library would otherwise let match a slash.
const noneOf = `[!\/`

// class translates the [...] at the start of s, and returns its length, or 0 if it has no end.
func class(s string) (translated string, length int) {
	out, i := "[", 1
	if strings.HasPrefix(s[i:], "!") || strings.HasPrefix(s[i:], "^") {
		out, i = noneOf, 2
	}
	for first, ranging := i, false; i < len(s); i++ {
		name, _, closed := strings.Cut(s[i:], ":]")
		switch {
		case s[i] == ']' && i > first:
			return out + "]", i + 1
		case closed && namedClass(name) != "":
			out, i, ranging = out+namedClass(name), i+len(name)+1, false
		case s[i] == '-' && ranging && i+1 < len(s) && s[i+1] != ']':
			out, ranging = out+"-", false
		default:
			if s[i] == '\\' && i+1 < len(s) {
				i++
			}
			ranging = !strings.HasSuffix(out, "-") || strings.HasSuffix(out, `\-`)
			if strings.IndexByte(`\]-!^`, s[i]) >= 0 {
				out += `\`
			}
			out += s[i : i+1]
		}
	}
	return "", 0
}

func namedClass(opening string) (ranges string) {
	switch opening {
	case "[:alpha":
		return "a-zA-Z"
	case "[:digit":
		return "0-9"
	case "[:alnum":
		return "a-zA-Z0-9"
	case "[:lower":
		return "a-z"
	case "[:upper":
		return "A-Z"
	case "[:xdigit":
		return "0-9a-fA-F"
	case "[:blank", "[:space":
		return " \t"
	}
	return ""
}
