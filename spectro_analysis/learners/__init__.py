"""The methods: each turns labelled features into the frozen terms of one discriminant."""
