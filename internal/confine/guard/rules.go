package guard

import (
	"slices"
	"strings"
)

// builtin lists the commands that cannot be undone: a program, and the words that must follow it.
// A word may offer choices, as in "a|b".
func builtin() []string {
	return []string{
		"git push|send-email|send-pack", "git lfs|subtree push",
		"gh pr merge", "gh release create|delete|delete-asset|edit|upload", "gh repo create|delete|archive|rename",
		"glab mr merge", "glab release create|delete",
		"npm publish|unpublish|deprecate", "pnpm publish|unpublish", "yarn publish", "yarn npm publish", "bun publish",
		"cargo publish|yank", "twine upload", "uv publish", "poetry publish", "gem push|yank", "dotnet nuget push|delete",
		"docker push", "docker build --push", "docker buildx build|bake --push",
		"docker image|manifest|compose push", "podman push", "podman image|manifest push",
		"terraform apply|destroy", "tofu apply|destroy", "pulumi up|destroy",
		"kubectl apply|delete|drain|replace", "helm install|upgrade|uninstall|delete|push",
		"aws s3 rm|rb", "sendmail", "mail", "mailx", "msmtp",
	}
}

// stops reports whether a command is one that needs approval, given the person's further rules.
func stops(program string, args, further []string) bool {
	if harmless(program, args) {
		return false
	}
	return slices.ContainsFunc(slices.Concat(builtin(), further), func(rule string) bool {
		words := strings.Fields(rule)
		return words[0] == program && leadsWith(program, args, words[1:])
	})
}

// leadsWith reports whether the arguments, options aside, begin with these words. A word that is
// itself an option may stand anywhere.
func leadsWith(program string, args, words []string) bool {
	for _, word := range words {
		if word[0] == '-' && !slices.ContainsFunc(args, func(arg string) bool { return arg == word || strings.HasPrefix(arg, word+"=") }) {
			return false
		}
	}
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word[0] == '-' })
	known := program == "git" // which options take a value: git's own, up to its command
	for i := 0; i < len(args) && len(words) > 0; i++ {
		switch arg := args[i]; {
		case known && slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"}, arg):
			i++
		case strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+"):
		case slices.Contains(strings.Split(words[0], "|"), arg):
			words, known = words[1:], false
		case !known && i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "="):
			// It may be the option's value.
		default:
			return false
		}
	}
	return len(words) == 0
}

func harmless(program string, args []string) (harmless bool) {
	if slices.Contains([]string{"sendmail", "mail", "mailx", "msmtp"}, program) {
		return false // they have no dry run, and would take the word for something else
	}
	for i, arg := range args {
		switch arg {
		case "--":
			return harmless
		case "--help", "-help":
			return true
		case "--dry-run", "--dryrun", "--dry-run=true", "--dry-run=client", "--dry-run=server":
			harmless = i+1 == len(args) || args[i+1] != "false" // npm takes that for its value
		case "-h":
			if slices.Contains([]string{"git", "gh", "glab", "npm", "cargo", "kubectl", "helm", "terraform", "tofu"}, program) {
				return true
			}
		case "--no-dry-run", "--dry-run=false", "--dry-run=none":
			harmless = false
		case "-n":
			harmless = harmless || program == "git" || program == "cargo"
		}
	}
	return harmless
}
