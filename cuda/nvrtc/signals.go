package nvrtc

/*
#include <signal.h>

enum { BORROWED = 3 };
static const int borrowed[BORROWED] = {SIGINT, SIGTERM, SIGXFSZ};
typedef struct { struct sigaction of[BORROWED]; } actions;

static void save_actions(actions *saved) {
	for (int i = 0; i < BORROWED; i++) sigaction(borrowed[i], NULL, &saved->of[i]);
}

static void restore_flags(const actions *saved) {
	for (int i = 0; i < BORROWED; i++) {
		struct sigaction now;
		if (saved->of[i].sa_flags & SA_ONSTACK && !sigaction(borrowed[i], NULL, &now) && now.sa_handler == saved->of[i].sa_handler)
			sigaction(borrowed[i], &saved->of[i], NULL);
	}
}
*/
import "C"

// keepSignals returns a function that undoes what a compilation does to the process's signal handlers.
// NVRTC borrows three, and puts them back without SA_ONSTACK, so that a later Ctrl-C would crash Go.
func keepSignals() (restore func()) {
	saved := new(C.actions)
	C.save_actions(saved)
	return func() { C.restore_flags(saved) }
}
