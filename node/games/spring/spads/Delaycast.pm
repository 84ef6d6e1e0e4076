# A plugin for SPADS. It has a delaycast recorder join every game, and keeps live spectators out.
# docs/spring.md says how to install it.
package Delaycast;

use strict;
use warnings;

use IPC::Open3 qw(open3);
use SpadsPluginApi;

# No lobby lets a user have this name.
my $RECORDER = 'delaycast-recorder';
# The exit status with which delaycast asks to be run again, and the seconds until it is.
my ( $UNREACHABLE, $RETRY ) = ( 4, 3 );

my %handlers = (
    SERVER_STARTED => \&on_server_started,
    SERVER_MESSAGE => \&on_server_message,
    HOOK_ADDUSER   => \&on_add_user,
);

# The game that is under way. It has {admitted}, the names that may connect, and {order} once the recorder has one.
my $game;

sub getVersion              { return '1.0' }
sub getRequiredSpadsVersion { return '0.13.0' }
sub getParams               { return [ { program => ['notNull'], recorderDir => [] }, {} ] }

sub new {
    my ($class) = @_;
    if ( !eval { new_password() } ) {
        slog( "Cannot make passwords: $@", 1 );
        return;
    }
    addSpringCommandHandler( {%handlers} );
    return bless {}, $class;
}

sub onUnload {
    removeSpringCommandHandler( [ keys %handlers ] );
    undef $game;
    return;
}

sub onSpringStart {
    my $battle = getRunningBattle();
    my %admitted = map { $_ => 1 } $RECORDER, getSpadsConf()->{lobbyLogin},
      ( map { $_->{owner} } values %{ $battle->{bots} } ),    # an AI runs in its owner's engine
      grep { $battle->{users}{$_}{battleStatus} && $battle->{users}{$_}{battleStatus}{mode} } keys %{ $battle->{users} };
    $game = { admitted => \%admitted };
    sayBattle('This game is broadcast with a delay, so nobody can watch it live.');
    return;
}

sub onSpringStop {
    undef $game;
    return;
}

# The start script has every spectator of the lobby, with a password that they know.
sub on_server_started {
    return if !$game;
    add_user( $_, new_password() ) for grep { !$game->{admitted}{$_} } keys %{ getRunningBattle()->{users} };
    return;
}

# SPADS has given the server a password: for a latecomer, for one who is back in the lobby, or after !joinas.
sub on_add_user {
    my ( undef, $arguments ) = @_;
    return if !$game || $game->{adding};
    my ( $name, undef, $spectator ) = split q{ }, $arguments // q{};
    return if !defined $name;
    if ( ( $spectator // 1 ) eq '0' ) {
        $game->{admitted}{$name} = 1;
    }
    elsif ( !$game->{admitted}{$name} ) {
        add_user( $name, new_password() );
    }
    return;
}

sub on_server_message {
    my ( undef, $text ) = @_;
    my ($number) = $text =~ /\A\Q -> Connection established (given id \E(\d+)/x;
    return if !$game || !defined $number;
    my $client = getSpringInterface()->{players}{$number};
    if ( !$game->{admitted}{ $client->{name} } ) {
        slog( "Kicking $client->{name}, who is no player", 2 );
        getSpringInterface()->sendChatMessage("/kickbynum $number");
    }
    elsif ( !$game->{order} ) {
        # The first player's version is the one that the server holds everybody to. Its platform follows it.
        $game->{order} = {
            server   => ( getSpadsConf()->{forceHostIp} || '127.0.0.1' ) . q{:} . getRunningBattle()->{port},
            version  => $client->{version} =~ s/[ ]\[.*//xr,
            password => new_password(),
        };
        add_user( $RECORDER, $game->{order}{password} );
        send_order( $game->{order} );
    }
    return;
}

sub add_user {
    my ( $name, $password ) = @_;
    local $game->{adding} = 1;
    getSpringInterface()->sendChatMessage("/adduser $name $password 1");
    return;
}

sub new_password {
    open my $source, '<:raw', '/dev/urandom' or die "/dev/urandom: $!\n";
    read( $source, my $bytes, 16 ) == 16 or die "/dev/urandom gives too little\n";
    close $source                        or die "/dev/urandom: $!\n";
    return unpack 'H*', $bytes;
}

# Tells the recorder, again and again while that is down and the game is on.
sub send_order {
    my ($order) = @_;
    return if !$game || ( $game->{order} // 0 ) != $order;
    my $conf    = getPluginConf();
    my @command = ( $conf->{program}, 'join', $order->{server}, "--game-name=$RECORDER", '--game-password-file=-' );
    push @command, "--game-version=$order->{version}" if length $order->{version};
    push @command, "--dir=$conf->{recorderDir}"       if length $conf->{recorderDir};
    my $on_end = sub {
        my ( $status, $said ) = @_;
        $status //= $UNREACHABLE;
        $said   //= 'delaycast could not be run';
        slog( $status ? "The game is not being recorded: $said" : $said, $status ? 1 : 3 ) if $said ne ( $order->{said} // q{} );
        $order->{said} = $said;
        addTimer( 'retry' . ( $order + 0 ), $RETRY, 0, sub { send_order($order) } ) if $status == $UNREACHABLE;
    };
    forkCall( sub { run( $order->{password}, @command ) }, $on_end ) or $on_end->();
    return;
}

# Returns a command's exit status and output. The input stays out of the list of processes.
sub run {
    my ( $input, @command ) = @_;
    local @SIG{qw(CHLD PIPE)} = qw(DEFAULT IGNORE);
    my ( $to, $from );
    my $pid = eval { open3( $to, $from, undef, @command ) } or return ( 1, "cannot start $command[0]: $!" );
    print {$to} "$input\n";
    close $to;    # a command that has ended early says why
    my $said = join q{ }, map { s/\s+\z//xr } <$from>;
    waitpid $pid, 0;
    return ( $? & 127 ? $UNREACHABLE : $? >> 8, $said );
}

1;
