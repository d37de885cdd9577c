package agenda

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/furrow/furrow/internal/base/text"
)

// An encoding is how a file was saved, which an edit must keep to.
type encoding struct {
	mark  []byte // of byte order
	utf16 bool
	order unicode.Endianness
}

var encodings = []encoding{
	{mark: []byte("\ufeff")},
	{[]byte{0xff, 0xfe}, true, unicode.LittleEndian},
	{[]byte{0xfe, 0xff}, true, unicode.BigEndian},
	{},
}

// decode is text.Decode, but keeps the line endings, so that encode can give the same bytes back.
func decode(data []byte) (source string, e encoding, err error) {
	for _, e = range encodings {
		if bytes.HasPrefix(data, e.mark) {
			break
		}
	}
	body := data[len(e.mark):]
	if e.utf16 {
		body, err = unicode.UTF16(e.order, unicode.IgnoreBOM).NewDecoder().Bytes(body)
	}
	switch source = string(body); {
	case err != nil || e.utf16 && !bytes.Equal(e.encode(source), data):
		return "", e, errors.New("it is not sound UTF-16; save it as UTF-8")
	case !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0:
		_, err = text.Decode(body) // which names the line
	}
	return source, e, err
}

func (e encoding) encode(source string) []byte {
	if e.utf16 {
		source, _ = unicode.UTF16(e.order, unicode.IgnoreBOM).NewEncoder().String(source) // it can encode any text
	}
	return append(bytes.Clone(e.mark), source...)
}
