package simnet

import (
	"cmp"
	"reflect"
	"slices"
)

// spread returns the median and the range of every number in several runs' costs.
func spread(runs []*Cost) *Cost {
	if len(runs) == 1 {
		return runs[0]
	}
	median := &Cost{Least: &Cost{}, Most: &Cost{}}
	for _, run := range runs {
		median.Failure = cmp.Or(median.Failure, run.Failure)
	}
	sorted, number := slices.Clone(runs), reflect.TypeFor[float64]()
	for field := range reflect.TypeFor[Cost]().Fields() {
		if !field.Type.ConvertibleTo(number) {
			continue
		}
		of := func(c *Cost) reflect.Value { return reflect.ValueOf(c).Elem().FieldByIndex(field.Index) }
		slices.SortFunc(sorted, func(a, b *Cost) int { return cmp.Compare(of(a).Convert(number).Float(), of(b).Convert(number).Float()) })
		of(median.Least).Set(of(sorted[0]))
		of(median).Set(of(sorted[(len(sorted)-1)/2]))
		of(median.Most).Set(of(sorted[len(sorted)-1]))
	}
	return median
}
