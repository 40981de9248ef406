package upgrade

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/dualstack-agent/node-agent/"

// internalType matches a type that no importer can name, and that may therefore move.
var internalType = regexp.MustCompile(regexp.QuoteMeta(module) + `internal/[\w/]+\.\w+`)

// exportedAPI lists all that an importer of pkg/ can use, as the compiler exports it.
func exportedAPI(t *testing.T, _ string) (lines []string) {
	check(t, touchSources())
	listing, err := goCommand("list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "./pkg/...")
	check(t, err)
	for row := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(row), " ")
		if strings.Contains(path, "/internal/") {
			continue
		}
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) }).Import(path)
		check(t, err)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				for _, line := range describeObject(object) {
					lines = append(lines, strings.ReplaceAll(internalType.ReplaceAllString(line, "(internal)"), module+"pkg/", ""))
				}
			}
		}
	}
	return lines
}

func describeObject(object types.Object) []string {
	name := object.Pkg().Path() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprint(name, " const ", describeType(object.Type()), " = ", object.Val().ExactString())}
	case *types.Var:
		return []string{name + " var " + describeType(object.Type())}
	case *types.TypeName:
		return describeNamedType(name, object.Type())
	default:
		return []string{name + " " + describeType(object.Type())}
	}
}

// describeNamedType gives each field and method a line, but an interface only
// one in all, since a new method would break those who implement it.
func describeNamedType(name string, named types.Type) (lines []string) {
	if fields, ok := named.Underlying().(*types.Struct); ok {
		lines = append(lines, name+" type struct")
		for n := range fields.NumFields() {
			if field := fields.Field(n); field.Exported() {
				lines = append(lines, name+"."+field.Name()+" field "+describeType(field.Type()))
				if key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(n)).Get("json"), ","); key != "" {
					lines = append(lines, name+"."+field.Name()+" in JSON "+key)
				}
			}
		}
	} else {
		lines = append(lines, name+" type "+describeType(named.Underlying()))
	}
	if types.Comparable(named) && !hasHiddenFields(named) {
		lines = append(lines, name+" is comparable")
	}
	for receiver, methods := range map[string]*types.MethodSet{"value": types.NewMethodSet(named), "pointer": types.NewMethodSet(types.NewPointer(named))} {
		for method := range methods.Methods() {
			if method.Obj().Exported() {
				lines = append(lines, name+"."+method.Obj().Name()+" on a "+receiver+" "+describeType(method.Type()))
			}
		}
	}
	return lines
}

// hasHiddenFields picks out structs that are comparable only by the chance of how they are built.
func hasHiddenFields(t types.Type) bool {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if !field.Exported() {
				return true
			}
		}
	}
	return false
}

// describeType leaves out the names of parameters and results, which no caller depends on.
func describeType(t types.Type) string {
	switch t := t.(type) {
	case *types.Signature:
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var variables []*types.Var
			for variable := range tuple.Variables() {
				variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
			}
			return types.NewTuple(variables...)
		}
		return types.NewSignatureType(nil, nil, nil, unnamed(t.Params()), unnamed(t.Results()), t.Variadic()).String()
	case *types.Interface:
		var methods []string
		for method := range t.Methods() {
			methods = append(methods, method.Name()+" "+describeType(method.Type()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	default:
		return t.String()
	}
}
