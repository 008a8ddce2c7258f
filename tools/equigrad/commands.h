/* The subcommands of `equigrad`. As for a program, argv[0] is a subcommand's name. */
#ifndef EG_TOOL_COMMANDS_H
#define EG_TOOL_COMMANDS_H

enum exit_code { EXIT_AGREEMENT = 0, EXIT_MISMATCH = 1, EXIT_CANNOT_RUN = 2 };

enum exit_code devices_command(int argc, char **argv);
enum exit_code check_command(int argc, char **argv);
enum exit_code bench_command(int argc, char **argv);
enum exit_code run_command(int argc, char **argv);
enum exit_code inspect_command(int argc, char **argv);
enum exit_code convert_command(int argc, char **argv);

/* Prints a line to stderr, and returns EXIT_CANNOT_RUN. */
__attribute__((format(printf, 1, 2))) enum exit_code give_up(const char *format, ...);

#endif
