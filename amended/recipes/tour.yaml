# The last step of `make tour`, which has taught a language model already.
version: 1
extends: quickstart
# The example has enough rows to improve the name encoder, but not the other two.
train: {mentions: {epochs: 0}, definitions: {epochs: 0}}
teach: null
