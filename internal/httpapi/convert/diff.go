package convert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"
)

// object is a part of a job as JSON sees it, which spares the diff a case for each of a jobspec's types.
type object = map[string]any

func asObject(job *nomad.Job) (object, error) {
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	var decoded object
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	err = decoder.Decode(&decoded)
	return decoded, err
}

// diffJobs compares two specs. A nil before is no job.
func diffJobs(id string, before, after *nomad.Job) (*nomad.JobDiff, error) {
	was, err := asObject(before)
	if err != nil {
		return nil, err
	}
	is, err := asObject(after)
	if err != nil {
		return nil, err
	}
	diff := &nomad.JobDiff{ID: id, Type: diffType(was, is)}
	diff.Fields, diff.Objects = diffMembers(was, is, "TaskGroups")
	for _, groups := range pairByName(was["TaskGroups"], is["TaskGroups"]) {
		group := &nomad.TaskGroupDiff{Name: groups.name, Type: diffType(groups.was, groups.is)}
		group.Fields, group.Objects = diffMembers(groups.was, groups.is, "Tasks")
		for _, tasks := range pairByName(groups.was["Tasks"], groups.is["Tasks"]) {
			task := &nomad.TaskDiff{Name: tasks.name, Type: diffType(tasks.was, tasks.is)}
			task.Fields, task.Objects = diffMembers(tasks.was, tasks.is, "")
			group.Tasks = append(group.Tasks, task)
		}
		diff.TaskGroups = append(diff.TaskGroups, group)
	}
	return diff, nil
}

const unchanged = "None"

func diffType(was, is any) string {
	switch {
	case reflect.DeepEqual(was, is) || isEmpty(was) && isEmpty(is):
		return unchanged
	case isEmpty(was):
		return "Added"
	case isEmpty(is):
		return "Deleted"
	}
	return "Edited"
}

func isEmpty(value any) bool {
	return value == nil || value == "" || isNested(value) && len(members(value)) == 0
}

func isNested(value any) bool {
	switch value.(type) {
	case object, []any:
		return true
	}
	return false
}

// members names a list's items by their places.
func members(value any) object {
	items, ok := value.([]any)
	if !ok {
		named, _ := value.(object)
		return named
	}
	named := object{}
	for i, item := range items {
		named["["+strconv.Itoa(i)+"]"] = item
	}
	return named
}

// diffMembers returns the members that differ, but for the one to skip.
func diffMembers(was, is object, skip string) (fields []*nomad.FieldDiff, objects []*nomad.ObjectDiff) {
	for _, name := range keysOfEither(was, is) {
		kind := diffType(was[name], is[name])
		switch {
		case kind == unchanged || name == skip && skip != "":
		case isNested(was[name]) || isNested(is[name]):
			nested := &nomad.ObjectDiff{Type: kind, Name: name}
			nested.Fields, nested.Objects = diffMembers(members(was[name]), members(is[name]), "")
			objects = append(objects, nested)
		default:
			fields = append(fields, &nomad.FieldDiff{Type: kind, Name: name, Old: fieldText(was[name]), New: fieldText(is[name])})
		}
	}
	return fields, objects
}

func fieldText(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func keysOfEither(a, b object) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

type namedPair struct {
	name    string
	was, is object
}

// pairByName matches the groups, or the tasks, of two versions.
func pairByName(was, is any) []namedPair {
	byName := func(list any) object {
		named := object{}
		for _, item := range members(list) {
			named[fieldText(members(item)["Name"])] = item
		}
		return named
	}
	before, after := byName(was), byName(is)
	var pairs []namedPair
	for _, name := range keysOfEither(before, after) {
		pairs = append(pairs, namedPair{name, members(before[name]), members(after[name])})
	}
	return pairs
}
