"""What a release is still good for, as an analyst meets it."""

MODEL_TITLE = "A model trained on the release"  # the exhibit that the report files under utility
