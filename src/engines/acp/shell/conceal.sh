# Sourced before a worker's command. COPPICE_CONCEALED lists names; zsh would not split it without the eval.
eval "unset COPPICE_CONCEALED ${COPPICE_CONCEALED-}"
