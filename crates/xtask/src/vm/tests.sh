failed=0
# Among its lines are the verifier's instruction counts.
iortop doctor || failed=1
kernel-tests "$@" || failed=1
# The tests marked as ignored need a whole machine, so they take turns.
kernel-tests --ignored --test-threads 1 --skip lockdown:: "$@" || failed=1
# Only a reboot undoes lockdown.
kernel-tests --ignored --skip guest:: "$@" || failed=1
exit $failed
