// What the floor preloads: the loader has to map it, and it does nothing.
