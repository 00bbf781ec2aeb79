# Completion for fish. The candidates come from dsver itself.

# Fails where a path is due, which leaves it to fish.
function __dsver_find_candidates
    set -l before (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -g __dsver_candidates (command dsver __complete $before[2..] "$typed" 2>/dev/null)
    not contains -- :files $__dsver_candidates
end

complete --command dsver --condition __dsver_find_candidates --no-files --keep-order \
    --arguments '$__dsver_candidates'
