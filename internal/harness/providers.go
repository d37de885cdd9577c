package harness

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// providerKeys returns the variables that hold a model provider's credentials, for the harnesses
// that serve many providers. Their names for a provider, and for its key, differ a little.
func providerKeys(provider string) []string {
	switch provider = strings.ReplaceAll(strings.ToLower(provider), "_", "-"); {
	case provider == "":
		return commonKeys()
	case provider == "anthropic":
		return []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"}
	case strings.Contains(provider, "bedrock"):
		return []string{
			"AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_SHARED_CREDENTIALS_FILE",
			"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN", // a container's role
		}
	case strings.Contains(provider, "vertex"):
		return []string{"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_API_KEY", "GOOGLE_VERTEX_API_KEY", "CLOUDSDK_AUTH_ACCESS_TOKEN"}
	case provider == "google" || provider == "google-genai":
		return []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"}
	case strings.HasPrefix(provider, "azure"):
		return []string{"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_API_KEY", "AZURE_COGNITIVE_SERVICES_API_KEY"}
	case provider == "github-copilot":
		return []string{"COPILOT_GITHUB_TOKEN"} // not GITHUB_TOKEN, which can push
	case provider == "openai-codex":
		return nil // a ChatGPT login
	}
	// Most keys are named for the provider, or for the start of its name: zai-coding-cn, minimax-cn.
	words := strings.FieldsFunc(strings.ToUpper(provider), func(r rune) bool { return r == '-' || r == '.' })
	var keys []string
	for n := len(words); n > 0; n-- {
		name := strings.Join(words[:n], "_")
		keys = append(append(keys, name+"_API_KEY"), strings.Fields(otherKeys()[name])...)
	}
	return keys
}

// otherKeys has the keys that are not named for their provider, as the pinned opencode, pi and
// Deep Agents, or the provider's LangChain package, call them.
var otherKeys = sync.OnceValue(func() map[string]string {
	return map[string]string{
		"ABLITERATION":                  "ABLIT_KEY",
		"ALIBABA":                       "DASHSCOPE_API_KEY",
		"BAILING":                       "BAILING_API_TOKEN",
		"CLARIFAI":                      "CLARIFAI_PAT",
		"CLOUDFLARE_AI_GATEWAY":         "CLOUDFLARE_API_TOKEN",
		"COMMANDCODE":                   "CMD_API_KEY",
		"CORALBRICKS":                   "CORAL_API_KEY",
		"DATABRICKS":                    "DATABRICKS_TOKEN",
		"DIGITALOCEAN":                  "DIGITALOCEAN_ACCESS_TOKEN",
		"FRIENDLI":                      "FRIENDLI_TOKEN",
		"GIGACHAT":                      "GIGACHAT_CREDENTIALS GIGACHAT_ACCESS_TOKEN GIGACHAT_PASSWORD GIGACHAT_KEY_FILE_PASSWORD",
		"HUGGINGFACE":                   "HF_TOKEN HUGGINGFACEHUB_API_TOKEN",
		"IBM":                           "WATSONX_APIKEY",
		"IO_NET":                        "IOINTELLIGENCE_API_KEY",
		"META":                          "META_MODEL_API_KEY MODEL_API_KEY",
		"MISTRALAI":                     "MISTRAL_API_KEY",
		"MODAL":                         "MODAL_PROXY_TOKEN",
		"MOONSHOTAI":                    "MOONSHOT_API_KEY",
		"NEON":                          "NEON_AI_GATEWAY_TOKEN",
		"OCI":                           "OCI_GENAI_API_KEY",
		"PERPLEXITY":                    "PPLX_API_KEY",
		"QWEN":                          "DASHSCOPE_API_KEY",
		"QWEN_TOKEN_PLAN":               "QWEN_TOKEN_PLAN_TEAM_API_KEY",
		"QWEN_TOKEN_PLAN_CN":            "QWEN_TOKEN_PLAN_TEAM_CN_API_KEY",
		"QWEN_TOKEN_PLAN_INDIVIDUAL_CN": "QWEN_TOKEN_PLAN_CN_API_KEY",
		"RUNINFRA":                      "RUNINFRA_GATEWAY_KEY",
		"SAP_AI_CORE":                   "AICORE_SERVICE_KEY",
		"SNOWFLAKE_CORTEX":              "SNOWFLAKE_CORTEX_PAT",
		"SUBMODEL":                      "SUBMODEL_INSTAGEN_ACCESS_KEY",
		"THE_GRID":                      "THEGRID_API_KEY",
		"THINKINGMACHINES":              "TINKER_API_KEY",
		"TOGETHERAI":                    "TOGETHER_API_KEY",
		"VERCEL":                        "AI_GATEWAY_API_KEY",
		"VISPARK":                       "VISPARK_LAB_API_KEY",
		"VOLCENGINE":                    "ARK_API_KEY",
		"VOLCENGINE_CODING_PLAN":        "ARK_CODING_PLAN_API_KEY",
		"WATSONX":                       "WATSONX_AI_APIKEY",
		"ZAI":                           "ZHIPU_API_KEY",
		"ZENIFRA":                       "ZENIFRA_AI_KEY",
		"ZHIPUAI":                       "ZHIPU_API_KEY",
	}
})

// azureIdentity returns the credentials by which Azure's libraries sign in without a key.
func azureIdentity() []string {
	return []string{"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_TOKEN_CREDENTIALS"}
}

// commonKeys serves where no provider is named, and the harness takes the first that has a key.
func commonKeys() []string {
	var keys []string
	for _, provider := range []string{"anthropic", "openai", "google", "openrouter"} {
		keys = append(keys, providerKeys(provider)...)
	}
	return keys
}

// providerOf returns the provider in a model's name, which separator follows, or "".
func providerOf(model, separator string) string {
	if provider, _, found := strings.Cut(model, separator); found {
		return provider
	}
	return ""
}

// keyPayer reports an API key if one of these variables holds one. Otherwise the harness's own
// login pays, which may be of either kind.
func keyPayer(env proc.Env, variables []string) (event.Payer, string) {
	for _, name := range variables {
		if env.Get(name) != "" && !strings.Contains(name, "OAUTH") && !strings.Contains(name, "COPILOT") {
			return event.APIKey, name + " is set"
		}
	}
	return "", ""
}

// storedPayer says who pays for calls to these providers, going by the logins that opencode or pi
// has stored. A provider of "" is one that the harness picks by itself.
func storedPayer(program string, logins gjson.Result, providers []string) (event.Payer, string) {
	// With others, Anthropic among them, a sign-in from another maker's harness can be billed by the token.
	plans := []string{"openai", "openai-codex", "github-copilot", "google-ai-ultra", "kimi-coding", "meta", "xai"}
	onPlans := true
	for _, provider := range providers {
		kind := logins.Get(gjson.Escape(provider) + ".type").Str
		if kind != "" && kind != "oauth" {
			return event.APIKey, fmt.Sprintf("%s has a stored key for %s", program, provider)
		}
		onPlans = onPlans && kind == "oauth" && slices.Contains(plans, provider)
	}
	if !onPlans {
		return "", ""
	}
	return event.Subscription, fmt.Sprintf("%s is signed in to %s", program, strings.Join(providers, " and "))
}
