# Reads files and extracts pages, and nothing else. Turn on the layers that you want.
clean: {enabled: false}
boilerplate: {enabled: false}
templates: {enabled: false}
language: {enabled: false}
rules: {enabled: false}
junk: {enabled: false}
exact: {enabled: false}
near: {enabled: false}
ppl: {enabled: false}
export: {enabled: false}
