package configs

import (
	"regexp"

	"github.com/pelletier/go-toml/v2"
)

// Encode writes settings as the text of a furrow.toml that gives the same.
func Encode(c Config) (string, error) {
	data, err := toml.Marshal(c)
	unset := regexp.MustCompile(`(?m)^\w+ = ''\n`) // a file says that by leaving the key out
	return unset.ReplaceAllString(string(data), ""), err
}
