failed=0
# Among its lines are the verifier's instruction counts.
iortop doctor || failed=1
# fio is slow to emulate, and the tests of the whole machine run the same jobs and checks.
kernel-tests --skip fio:: "$@" || failed=1
# The tests marked as ignored need a whole machine, so they take turns.
kernel-tests --ignored --test-threads 1 --skip lockdown:: "$@" || failed=1
# Only a reboot undoes lockdown.
kernel-tests --ignored --skip guest:: "$@" || failed=1
exit $failed
