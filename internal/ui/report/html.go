package report

import (
	"embed"
	"html/template"
	"io"

	"github.com/furrow/furrow/internal/ui/pages"
)

//go:embed report.html
var files embed.FS

func writeHTML(w io.Writer, task pages.Task) error {
	return pages.Parse(files, "*.html").ExecuteTemplate(w, "report.html", struct {
		pages.Task
		Style template.CSS
	}{task, template.CSS(pages.Style)})
}
