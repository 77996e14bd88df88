"""kintag inside other libraries."""
