"""The work of peers. These modules run in their interpreters, so none imports hideflow."""
