"""report.html: what a user asks of a trained classifier, answered from its Run and its data."""

from tf_ssl.report.page import LABEL_NEXT, PAGE, write

__all__ = ["LABEL_NEXT", "PAGE", "write"]
