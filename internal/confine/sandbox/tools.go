package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// A StandIn is a file that a command sees in place of another.
type StandIn struct{ Path, Copy string }

// SSHStandIns copies into dir the files of ssh's configuration that belong to root. Inside the sandbox
// an ordinary user sees those as nobody's, and ssh refuses to start.
func SSHStandIns(dir, home string) (standIns []StandIn, err error) {
	if os.Geteuid() == 0 {
		return nil, nil
	}
	for i, path := range slices.Concat(sshConfig("/etc/ssh/ssh_config", home), sshConfig(filepath.Join(home, ".ssh", "config"), home)) {
		info, statErr := os.Stat(path)
		content, readErr := disk.Read(path, 1<<20)
		if statErr != nil || readErr != nil || info.Sys().(*syscall.Stat_t).Uid != 0 {
			continue
		}
		standIn := StandIn{Path: disk.RealPath(path), Copy: filepath.Join(dir, ".ssh-"+strconv.Itoa(i))}
		if err := os.WriteFile(standIn.Copy, content, info.Mode().Perm()|0o400); err != nil {
			return nil, err
		}
		standIns = append(standIns, standIn)
	}
	return standIns, nil
}

// sshConfig lists a file of ssh's settings, and all that it includes.
func sshConfig(first, home string) []string {
	const most = 200
	include := regexp.MustCompile(`(?im)^[ \t]*include[ \t=]+(.*)$`)
	files := []string{first}
	for i := 0; i < min(len(files), most); i++ {
		content, _ := disk.Read(files[i], 1<<20)
		for _, match := range include.FindAllStringSubmatch(string(content), -1) {
			for _, glob := range strings.Fields(match[1]) {
				if glob = strings.Trim(glob, `"`); strings.HasPrefix(glob, "~/") {
					glob = filepath.Join(home, glob[1:])
				} else if !filepath.IsAbs(glob) {
					glob = filepath.Join(filepath.Dir(first), glob)
				}
				found, _ := filepath.Glob(glob)
				files = append(files, slices.DeleteFunc(found, func(path string) bool { return slices.Contains(files, path) })...)
			}
		}
	}
	return files[:min(len(files), most)]
}

// Unusable lists the programs on PATH that cannot work in the sandbox, since they gain privileges as
// they start: sudo and its kin, and every snap.
func Unusable(env proc.Env) (programs []string) {
	candidates := []string{"sudo", "doas"}
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		if strings.HasSuffix(filepath.Clean(dir), "/snap/bin") {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				candidates = append(candidates, entry.Name())
			}
		}
	}
	for i, name := range candidates {
		path, err := env.LookPath(name)
		if err == nil && !slices.Contains(programs, name) && (i < 2 || strings.HasSuffix(filepath.Dir(path), "/snap/bin")) {
			programs = append(programs, name)
		}
	}
	return programs
}
