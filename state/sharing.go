package state

// interner remembers the parts that jobs have lately had. Most jobs have the
// same few, and a million copies would take a quarter of their memory.
type interner struct {
	names  recent[string, string]
	pairs  recent[[2]string, *Pair]
	owners recent[string, *Owner]
	groups recent[string, *Group] // By their encoding.
}

const (
	maxRecent = 4096
	// maxCommonPart is in bytes. Larger parts are seldom the same, and dear to remember.
	maxCommonPart = 512
)

// recent is a map that starts afresh when it is full.
type recent[K comparable, V any] map[K]V

// first returns the value that is remembered under key, which is this one if there was none.
func (r *recent[K, V]) first(key K, value V) V {
	if known, ok := (*r)[key]; ok {
		return known
	}
	if *r == nil {
		*r = recent[K, V]{}
	} else if len(*r) == maxRecent {
		clear(*r)
	}
	(*r)[key] = value
	return value
}

// share makes a job that is not yet in any view point to those parts, where its own are equal.
func (c *interner) share(job *Job) {
	job.Namespace = c.names.first(job.Namespace, job.Namespace)
	job.Owner = c.sharedOwner(job.Owner)
	c.shareDispatch(job.Dispatch)
	if job.ParentId != "" { // Its spec is shared whole.
		job.ParentId = c.names.first(job.ParentId, job.ParentId)
		return
	}
	spec := job.Spec
	spec.Queue = c.names.first(spec.Queue, spec.Queue)
	if spec.Name == job.Id {
		spec.Name = job.Id
	}
	c.sharePairs(spec.Meta)
	for i, group := range spec.Groups {
		spec.Groups[i] = c.sharedGroup(group)
	}
}

func (c *interner) shareDispatch(dispatch *Dispatch) {
	if c.sharePairs(dispatch.GetMeta()); dispatch.GetBatch() != "" {
		dispatch.Batch = c.names.first(dispatch.Batch, dispatch.Batch)
	}
}

func (c *interner) sharePairs(pairs []*Pair) {
	for i, pair := range pairs {
		if len(pair.Key)+len(pair.Value) <= maxCommonPart {
			pairs[i] = c.pairs.first([2]string{pair.Key, pair.Value}, pair)
		}
	}
}

func (c *interner) sharedGroup(group *Group) *Group {
	var buffer [maxCommonPart]byte
	size := group.SizeVT()
	if size > len(buffer) {
		return group
	}
	_, err := group.MarshalToSizedBufferVT(buffer[:size])
	must(err)
	if known := c.groups[string(buffer[:size])]; known != nil { // Looking up makes no string.
		return known
	}
	return c.groups.first(string(buffer[:size]), group)
}

func (c *interner) sharedOwner(owner *Owner) *Owner {
	if owner == nil {
		return nil
	}
	if known := c.owners.first(owner.Name, owner); known.EqualVT(owner) {
		return known
	}
	c.owners[owner.Name] = owner
	return owner
}
